"""The part of Compute Engine that the `gcp` provider uses."""

import itertools
import re
import uuid
from collections.abc import Callable, Iterable, Sequence

from google_api import NAME, PROJECT, ZONE, Call, Host, Refusal, Service, check_labels
from google_discovery import Json, require

STOCK_OUT = ("ZONE_RESOURCE_POOL_EXHAUSTED", 503, f"The zone '{ZONE}' does not have enough resources available.")
MACHINE_TYPES: Json = {
    "n1-standard-2": {"guestCpus": 2, "memoryMb": 7680},
    "n2-standard-8": {"guestCpus": 8, "memoryMb": 32768},
    "n2-highmem-4": {"guestCpus": 4, "memoryMb": 32768},
    "a3-highgpu-8g": {
        "guestCpus": 208,
        "memoryMb": 1916928,
        "accelerators": [{"guestAcceleratorType": "nvidia-h100-80gb", "guestAcceleratorCount": 8}],
    },
}

Error = tuple[str, int, str]


def found(collection: Json, name: str) -> Json:
    if name not in collection:
        raise Refusal(404, f"The resource '{name}' was not found", "notFound")
    return collection[name]


def filtered(entries: Iterable[Json], call: Call) -> list[Json]:
    term = re.fullmatch(r'(labels\.)?([-\w]+) = "([-\w]*)"', call.query["filter"])
    require(term, "the emulator cannot read this filter")
    assert term
    return [entry for entry in entries if (entry.get("labels", {}) if term[1] else entry).get(term[2]) == term[3]]


def check_references(fields: Json, bare: bool) -> None:
    """A bulk insert takes names where an insert takes paths."""
    references = [(fields.get("machineType"), "machineTypes")]
    references += [(card["acceleratorType"], "acceleratorTypes") for card in fields.get("guestAccelerators", [])]
    references += [(disk.get("initializeParams", {}).get("diskType"), "diskTypes") for disk in fields.get("disks", [])]
    references += [(policy, "resourcePolicies") for policy in fields.get("resourcePolicies", [])]
    for reference, collection in references:
        form = NAME if bare else f"(.*/)?(zones|regions)/[^/]+/{collection}/{NAME}"
        require(reference is None or re.fullmatch(form, reference), f"{reference} has the wrong form")


def fail(operation: Json, *errors: Error) -> None:
    operation["error"] = {"errors": [{"code": code, "message": message} for code, _, message in errors]}
    operation["httpErrorStatusCode"] = errors[-1][1]


class Compute(Service):
    document = "compute.v1.json"
    served = frozenset(
        [f"instances.{verb}" for verb in ("insert", "bulkInsert", "list", "get", "delete")]
        + ["zoneOperations.get", "zoneOperations.list", "machineTypes.get", "instanceTemplates.get"]
    )

    def __init__(self) -> None:
        super().__init__()
        self.instances: dict[str, Json] = {}
        self.templates: dict[str, Json] = {}
        self.by_request_id: dict[str, Json] = {}
        self.room = 1_000_000  # how many more instances can come up
        self.error_when_full = STOCK_OUT
        self.deletion_error: Error | None = None
        self.unlisted: set[str] = set()
        self.numbers = itertools.count(1)

    def add(self, name: str, fields: Json, status: str = "RUNNING") -> None:
        number = next(self.numbers)
        interface = {"networkIP": f"10.0.{number // 256}.{number % 256}"}
        self.instances[name] = {**fields, "name": name, "status": status, "networkInterfaces": [interface]}

    def operation(self, kind: str, finish: Callable[[Json], None], call: Call | None = None) -> Json:
        name = f"operation-{next(self.numbers)}"
        operation = self.operations[name] = {"name": name, "operationType": kind, "status": "RUNNING"}
        if call:
            require(uuid.UUID(call.query["requestId"]).int, "a request id must not be zero")
            self.by_request_id[call.query["requestId"]] = operation

        def end() -> None:
            finish(operation)
            operation["status"] = "DONE"

        self.unfinished.append(end)
        return operation

    def stage(self, names: Sequence[str], fields: Json, template: str | None, bare: bool) -> None:
        check_references(fields, bare)
        fields = (found(self.templates, template.split("/")[-1]) if template else {}) | fields
        check_labels(fields.get("labels", {}))
        require("sourceMachineImage" in fields or fields.get("networkInterfaces"), "an instance needs a network")
        if fields["machineType"].split("/")[-1] not in MACHINE_TYPES:
            raise Refusal(400, f"Invalid value for field 'resource.machineType': '{fields['machineType']}'", "invalid")
        for name in names:
            require(re.fullmatch(NAME, name), f"illegal name {name}")
            if name in self.instances:
                raise Refusal(409, f"The resource '{name}' already exists", "alreadyExists")
        for name in names:
            self.add(name, fields, "STAGING")

    def bring_up(self, name: str, operation: Json) -> None:
        if self.room == 0:
            self.instances.pop(name, None)
            return fail(operation, self.error_when_full)
        self.room -= 1
        self.instances[name]["status"] = "RUNNING"
        items = self.instances[name].get("metadata", {}).get("items", [])
        attributes = {f"attributes/{item['key']}": item["value"] for item in items}
        self.on_boot(Host(name, {"name": name, **attributes}))

    def instances_insert(self, call: Call) -> Json:
        if known := self.by_request_id.get(call.query["requestId"]):
            return known
        name = call.body["name"]
        self.stage([name], call.body, call.query.get("sourceInstanceTemplate"), bare=False)
        return self.operation("insert", lambda operation: self.bring_up(name, operation), call)

    def instances_bulkInsert(self, call: Call) -> Json:
        if known := self.by_request_id.get(call.query["requestId"]):
            return known
        names = list(call.body["perInstanceProperties"])
        require(len(names) == int(call.body["count"]), "there must be a name for each instance")
        least = int(call.body.get("minCount", len(names)))
        self.stage(names, call.body["instanceProperties"], call.body.get("sourceInstanceTemplate"), bare=True)

        def finish(bulk: Json) -> None:
            bulk["operationGroupId"] = str(uuid.uuid4())
            made = min(self.room, len(names)) if self.room >= least else 0
            counts = {"status": "DONE", "targetVmCount": len(names), "createdVmCount": made}
            bulk["instancesBulkInsertOperationMetadata"] = {"perLocationStatus": {f"zones/{ZONE}": counts}}
            if made == 0:
                for name in names:
                    self.instances.pop(name, None)
                summary = ("VM_MIN_COUNT_NOT_REACHED", 400, f"Requested minimum count of {least} VMs not reached")
                return fail(bulk, summary, self.error_when_full)
            for name in names:
                single = {"name": f"operation-{next(self.numbers)}", "operationGroupId": bulk["operationGroupId"]}
                self.operations[single["name"]] = single
                self.bring_up(name, single)

        return self.operation("bulkInsert", finish, call)

    def instances_list(self, call: Call) -> Json:
        shown = (instance for name, instance in self.instances.items() if name not in self.unlisted)
        return self.page("items", filtered(shown, call), call)

    def instances_get(self, call: Call) -> Json:
        return found(self.instances, call.path["instance"])

    def instances_delete(self, call: Call) -> Json:
        instance = self.instances_get(call)
        if error := self.deletion_error:
            return self.operation("delete", lambda operation: fail(operation, error))
        instance["status"] = "STOPPING"

        def finish(operation: Json) -> None:
            if not self.instances.pop(instance["name"], None):
                fail(operation, ("RESOURCE_NOT_FOUND", 404, "The resource was not found"))
            self.on_halt(instance["name"])

        return self.operation("delete", finish)

    def zoneOperations_get(self, call: Call) -> Json:
        return found(self.operations, call.path["operation"])

    def zoneOperations_list(self, call: Call) -> Json:
        return self.page("items", filtered(self.operations.values(), call), call)

    def machineTypes_get(self, call: Call) -> Json:
        return found(MACHINE_TYPES, call.path["machineType"])

    def instanceTemplates_get(self, call: Call) -> Json:
        require(call.path["project"] == PROJECT, "the template is in another project")
        return {"properties": found(self.templates, call.path["instanceTemplate"])}
