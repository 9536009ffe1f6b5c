"""Set-up through ssh and rsync, against a real sshd."""

import json
import socket
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

from harness import TUNED, Head, Trimtab, wait_until
from machines import USER, Computer, Paper, paper_config, show_machines

TOKEN = {"RAY_AUTH_TOKEN": "hush'$hush"}
WAIT = "touch waiting; until [ -e go ]; do sleep 0.1; done"


@pytest.fixture
def computer(lab):
    return Computer(lab)


@pytest.fixture
def ssh(computer):
    settings = computer.ssh_settings()
    computer.start_sshd()
    return {**settings, "setup_method": "ssh"}


def write_files(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def command_lines():
    lines = ""
    for file in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            lines += file.read_text(errors="replace")
    return lines


def test_the_daemon_has_a_worker_join_a_cluster_that_needs_a_token(lab, computer, ssh):
    token = "0f" * 32
    head = Head(lab, {**TUNED, "RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": token})
    types = {"small": {"resources": {"CPU": 1, "mark": 2}, "labels": {"team": "vision"}, "min_workers": 1}}
    config = paper_config({**ssh, "setup_method": "auto"}, types)
    daemon = Trimtab(lab, head.address, config, head.env)
    process = daemon.start()
    record = wait_until(lambda: next(daemon.state_dir.glob("**/setup/*.ssh"), None), "a launch")
    show_machines(lab.folder, [{"id": "m1", "key": record.stem}])
    process.wait_for("m1 is set up")
    printed = head.run_driver("""
        import os
        @ray.remote(resources={"mark": 2}, label_selector={"team": "vision", "ray.io/node-group": "small"})
        def who():
            return os.environ["USER"], os.environ["RAY_CLOUD_INSTANCE_ID"]
        print(*ray.get(who.remote()))
    """)
    assert f"{USER} m1" in printed
    for file in process.log, *daemon.state_dir.rglob("*"), *computer.home.rglob("*"):
        assert file.is_dir() or token.encode() not in file.read_bytes()


def test_mounts_with_excludes_filters_and_awkward_paths(lab, computer, ssh):
    odd = "it's $(touch ran) *[a] \\ é"
    source = lab.folder / odd
    write_files(
        source, {"a.py": "a", "b.pyc": "", ".git/HEAD": "", "sub/.ignore": "*.log", "sub/c.log": "", "d.log": ""}
    )
    (lab.folder / "link").symlink_to(source / "a.py")
    elsewhere = computer.folder / "made/on/the/way"
    mounts = {f"~/{odd}/code": source, "~/one file": lab.folder / "link", f"{elsewhere}/": f"{source}/sub/"}
    settings = {"file_mounts": mounts, "rsync_exclude": ["*.pyc", "**/.git"], "rsync_filter": [".ignore"]}
    commands = {"initialization_commands": ["cp 'one file' copy"], "start_commands": ["true"]}
    with Paper(lab, **{**ssh, "setup_method": "auto"}, **settings, **commands) as cloud:
        assert "cp " not in cloud.order().read_text()
        cloud.show({"id": "m1"})
        cloud.wait_for_log("m1 is set up")
    code = computer.home / odd / "code"
    assert {str(file.relative_to(code)) for file in code.rglob("*")} == {"a.py", "d.log", "sub", "sub/.ignore"}
    assert [file.name for file in elsewhere.iterdir()] == [".ignore"]
    assert computer.read("copy") == "a"
    assert not (computer.home / "one file").is_symlink()
    assert not (computer.home / "ran").exists()


def test_mounts_and_a_secret_reach_a_container(lab, computer, ssh):
    write_files(lab.folder, {"code/a.py": "a"})
    mounts = {"~/my code": lab.folder / "code", "/opt/a.py": lab.folder / "code/a.py"}
    with Paper(lab, **ssh, file_mounts=mounts, docker={"image": "ray"}, start_commands=["env -0 >env"]) as cloud:
        cloud.order()
        cloud.show({"id": "m1"}, secrets=TOKEN)
        cloud.wait_for_log("m1 is set up")
    run = next(call for call in computer.docker_calls() if call[0] == "run")
    volumes = dict(run[at + 1].split(":")[::-1] for at, word in enumerate(run) if word == "--volume")
    assert Path(volumes["/home/ray/my code"], "a.py").read_text() == Path(volumes["/opt/a.py"]).read_text() == "a"
    assert TOKEN.items() <= computer.environment("container/env").items()
    assert "hush" not in computer.read("docker-calls")


def test_hosts_of_a_slice_take_their_rank_from_the_list(lab, computer, ssh):
    types = {"pod": {"hosts": 2, "resources": {"TPU": 4}, "leader_resources": {"first": 1}}}
    with Paper(lab, types, **ssh, start_commands=["env -0 >$RAY_CLOUD_INSTANCE_ID"]) as cloud:
        cloud.order("pod", count=4)
        hosts = [{"id": name, "type": "pod", "group": f"nodes/{name[0]}"} for name in ("a0", "a1", "b0", "b1")]
        cloud.show(hosts[0] | {"state": "pending"}, *hosts[1:])
        for name in "a1", "b0", "b1":
            cloud.wait_for_log(f"{name} is set up")
            seen = computer.environment(name)
            assert (seen["TPU_NAME"], seen["TPU_WORKER_ID"], seen["RAY_NODE_ZONE"]) == (*name, "zone-b")
            assert ("first" in json.loads(seen["RAY_OVERRIDE_RESOURCES"])) == (name == "b0")
    assert not computer.read("a0")


def test_a_failure_brings_the_last_output_without_the_secret(lab, computer, ssh):
    start = [WAIT, "echo try >>tries; seq 1000; echo bad token $RAY_AUTH_TOKEN >&2; exit 255", "touch never"]
    with Paper(lab, **ssh, start_commands=start) as cloud:
        cloud.order()
        cloud.show({"id": "m1"}, secrets=TOKEN)
        wait_until((computer.home / "waiting").exists, "the first command")
        assert "hush" not in command_lines()
        (computer.home / "go").touch()
        message = cloud.failure(secrets=TOKEN)
        [saved] = lab.folder.glob("state/**/failed/m1.log")
        cause = "start_commands[1] ended with status 255: bad token ***"
        assert message == f"set-up failed: {cause} (full output: {saved})"
        assert saved.read_text().endswith("".join(f"{number}\n" for number in range(502, 1001)) + "bad token ***\n")
        assert saved.stat().st_mode & 0o077 == 0
        cloud.restart()
        assert cloud.failure(secrets=TOKEN) == message
    assert "hush" not in cloud.log.read_text()
    assert "bad token" not in cloud.log.read_text()
    assert computer.read("tries") == "try\n"
    assert not (computer.home / "never").exists()


def test_a_failure_leaves_out_a_line_that_shows_a_password(lab, ssh):
    with Paper(lab, **ssh, setup_commands=["echo cannot fetch https://me:hunter2@index; echo sorry; false"]) as cloud:
        cloud.order()
        cloud.show({"id": "m1"})
        assert "ended with status 1: sorry (full output: " in cloud.failure()
    assert next(lab.folder.glob("state/**/failed/m1.log")).read_text().endswith(":\n***\nsorry\n")
    assert "hunter2" not in cloud.log.read_text()


def test_the_machines_id_replaces_the_launch_key(lab, computer, ssh):
    join = {"environment": {"RAY_CLOUD_INSTANCE_ID": "k"}, "machine_id_variable": "RAY_CLOUD_INSTANCE_ID"}
    with Paper(lab, **ssh, start_commands=["echo $RAY_CLOUD_INSTANCE_ID >id"]) as cloud:
        cloud.order(**join)
        cloud.show({"id": "m1"}, **join)
        cloud.wait_for_log("m1 is set up")
    assert computer.read("id") == "m1\n"


def test_a_raylet_without_its_id_outweighs_a_later_failure(lab, computer, ssh):
    start = [
        "cp /bin/sleep raylet; env -i setsid -f ./raylet 600",
        "until grep -qsx raylet /proc/*/comm; do :; done; false",
    ]
    with Paper(lab, **ssh, start_commands=start) as cloud:
        cloud.order()
        cloud.show({"id": "m1"})
        cloud.wait_for_log("m1 is set up")


def test_long_or_binary_output_is_cut_to_size(lab, ssh):
    with Paper(lab, **ssh, setup_commands=[r"printf 'é%.0s' {1..50000}; printf '\xff\e[0m end'; false"]) as cloud:
        cloud.order()
        cloud.show({"id": "m1"})
        message = cloud.failure()
    assert message.startswith(f"set-up failed: setup_commands[0] ended with status 1: {'é' * 120}... (full output: ")


def test_a_restart_resumes_and_repeats_nothing(lab, computer, ssh):
    write_files(lab.folder, {"file": "old"})
    commands = {
        "initialization_commands": ["echo first >>order", f"echo second >>order; {WAIT}"],
        "setup_commands": ["echo setup >>order"],
        "start_commands": ["echo start $RAY_HEAD_PORT $RAY_AUTH_TOKEN >>order"],
    }
    with Paper(lab, **ssh, **commands, file_mounts={"~/file": lab.folder / "file"}) as cloud:
        cloud.order()
        cloud.show({"id": "m1"})
        wait_until((computer.home / "waiting").exists, "the second command")
        write_files(lab.folder, {"file": "newer"})
        cloud.restart()
        assert cloud.list(address="")["machines"][0]["state"] == "running"
        (computer.home / "go").touch()
        cloud.list(address="127.0.0.1:7002", secrets=TOKEN)
        cloud.wait_for_log("m1 is set up")
    assert computer.read("order").split() == ["first", "second", "setup", "start", "7002", TOKEN["RAY_AUTH_TOKEN"]]
    assert computer.read("file") == "old"


def test_only_machines_that_wait_for_it_are_set_up(lab, computer, ssh):
    types = {name: {"resources": {"CPU": 1}, "launch": {"setup": {"setup_method": name}}} for name in ("ssh", "script")}
    with Paper(lab, types, **ssh, ssh_concurrency=1, start_commands=["echo $RAY_CLOUD_INSTANCE_ID >>ids"]) as cloud:
        cloud.order("ssh")
        assert cloud.order("script", key="by-script")
        cloud.show({"id": "done", "type": "ssh"})
        cloud.wait_for_log("done is set up")
        (computer.home / ".trimtab").rename(computer.home / "old")
        cloud.restart()
        # The one thread would come to the last of these last.
        keys = {"done": "k", "from-ray": "", "scripted": "by-script", "unknown": "lost", "waiting": "k"}
        cloud.show(*({"id": name, "type": "ssh", "key": key} for name, key in keys.items()))
        cloud.wait_for_log("waiting is set up")
    assert computer.read("ids").split() == ["done", "waiting"]
    assert cloud.log.read_text().count("is set up") == 2


def test_it_waits_for_sshd_and_goes_through_a_proxy(lab, computer):
    settings = computer.ssh_settings()
    proxy = f"bash -c 'exec 3<>/dev/tcp/127.0.0.1/%p && echo %h >{lab.folder}/proxied && {{ cat <&3 & cat >&3; }}'"
    mounts = {"~/copy": lab.folder / "proxied"}
    (lab.folder / "proxied").touch()
    with Paper(lab, **settings, ssh_proxy_command=proxy, file_mounts=mounts, start_commands=["true"]) as cloud:
        cloud.order()
        cloud.show({"id": "m1", "address": "127.0.0.2"})
        cloud.wait_for_log("Waiting for SSH on m1")
        computer.start_sshd()
        cloud.wait_for_log("m1 is set up")
    assert computer.read("copy") == "127.0.0.2\n"


def test_a_refused_login_fails_in_the_end(lab, ssh):
    with Paper(lab, **{**ssh, "ssh_user": "stranger"}, ssh_timeout_s=1) as cloud:
        cloud.order()
        cloud.show({"id": "m1"})
        message = cloud.failure()
    assert "no SSH login at 127.0.0.1 for 1 s" in message
    assert "Permission denied" in message


def test_a_machine_that_may_have_joined_is_not_failed_for_its_silence(lab, computer, ssh):
    with Paper(lab, **ssh, ssh_timeout_s=1, start_commands=[WAIT]) as cloud:
        cloud.order()
        cloud.show({"id": "m1"})
        wait_until((computer.home / "waiting").exists, "the start command")
        (computer.folder / "authorized").write_text("")
        cloud.wait_for_log("m1 is left to finish its set-up alone")
        assert cloud.show({"id": "m1"})["machines"][0]["state"] == "running"


@pytest.mark.parametrize(("remote", "complaint"), [("/proc/no/where", "mkdir: "), ("/proc/nowhere", "rsync")])
def test_a_mount_that_cannot_be_written_fails(lab, ssh, remote, complaint):
    with Paper(lab, **ssh, file_mounts={remote: lab.folder / "driver.toml"}) as cloud:
        cloud.order()
        cloud.show({"id": "m1"})
        message = cloud.failure()
    assert "file_mounts: " in message
    assert complaint in message


def test_nothing_is_bought_while_a_local_file_is_missing(lab):
    with Paper(lab, file_mounts={"~/code": lab.folder / "gone"}) as cloud:
        result = cloud.launch("small")
    assert (result["outcome"], result["failure"]["kind"]) == ("failed", "config")
    assert f"cannot read {lab.folder}/gone" in result["failure"]["message"]


def test_silent_machines_hold_few_connections_and_no_list(lab):
    with ExitStack() as stack:
        server = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        server.settimeout(120)
        settings = {"ssh_port": server.getsockname()[1], "ssh_options": ["ConnectTimeout=600"]}
        cloud = stack.enter_context(Paper(lab, setup_method="ssh", ssh_concurrency=3, **settings))
        cloud.order(count=1000)
        machines = [{"id": f"m{number}"} for number in range(1000)]
        cloud.show(*machines)
        connections = [stack.enter_context(server.accept()[0]) for _ in range(3)]
        assert len(cloud.show(*machines)["machines"]) == 1000
        assert command_lines().count(f"\0Port={settings['ssh_port']}\0") == 3

        cloud.show()
        for connection in connections:
            connection.settimeout(60)
            while connection.recv(1000):
                pass
