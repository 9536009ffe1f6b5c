"""A real head that demands both a token and mutual TLS."""

import json

import pytest

from certificates import make_certificate
from harness import Head, Trimtab, wait_until

TOKEN = "4f1c0ffee7e57700c3a1"
NODE_TYPE = "[node_types.small]\nresources = { CPU = 1 }\n"


@pytest.fixture(scope="module")
def head(module_lab):
    certificate, key = make_certificate(module_lab.folder, "cluster")
    tls = {"RAY_TLS_SERVER_CERT": str(certificate), "RAY_TLS_SERVER_KEY": str(key), "RAY_TLS_CA_CERT": str(certificate)}
    return Head(module_lab, {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": TOKEN, "RAY_USE_TLS": "1", **tls})


def test_rays_own_variables_are_enough(lab, head):
    result = Trimtab(lab, head.address, NODE_TYPE, head.env).command("snapshot")
    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout)["nodes"][0]["head"]
    assert TOKEN not in result.stdout + result.stderr


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"RAY_AUTH_TOKEN": "not-" + TOKEN}, "did not let us in"),
        ({"RAY_AUTH_MODE": "disabled"}, "did not let us in"),
        ({"RAY_USE_TLS": "0"}, "as one does that requires TLS. Set cluster.tls"),
    ],
)
def test_wrong_credentials_are_explained(lab, head, change, message):
    result = Trimtab(lab, head.address, NODE_TYPE, {**head.env, **change}).command("snapshot")
    assert result.returncode == 1
    assert message in result.stderr
    assert TOKEN not in result.stderr


def test_each_wrong_tls_file_is_named_in_one_line(lab, head):
    certificate, key = map(str, make_certificate(lab.folder, "other"))
    for address, change, message in [
        (head.address, {"RAY_TLS_CA_CERT": certificate}, "did not sign. Check cluster.tls_ca_file"),
        (head.address, {"RAY_TLS_SERVER_CERT": certificate, "RAY_TLS_SERVER_KEY": key}, "distrusts our certificate"),
        (head.address, {"RAY_TLS_SERVER_KEY": key}, "the key is not the certificate's"),
        (f"[::ffff:127.0.0.1]:{head.port}", {}, 'does not cover "::ffff:127.0.0.1"'),
    ]:
        result = Trimtab(lab, address, NODE_TYPE, {**head.env, **change}).command("snapshot")
        assert result.returncode == 1
        [line] = result.stderr.splitlines()
        assert message in line


def test_settings_alone_get_a_worker_in_and_out_and_the_token_is_written_nowhere(lab, head):
    (lab.folder / "token").write_text(TOKEN + "\n")
    toml = f"""idle_timeout_s = 1
        [cluster]
        plugin = "ray"
        address = "{head.address}"
        token_file = "token"
        tls_cert_file = "{head.env["RAY_TLS_SERVER_CERT"]}"
        tls_key_file = "{head.env["RAY_TLS_SERVER_KEY"]}"
        tls_ca_file = "{head.env["RAY_TLS_CA_CERT"]}"
    """
    trimtab = Trimtab(lab, head.address, toml + NODE_TYPE)
    trimtab.start()
    output = head.run_driver("""
        import time
        print("answer", ray.get(ray.remote(lambda: 42).remote()))
        while not (gone := [node for node in ray.nodes() if not node["Alive"]]):
            time.sleep(0.2)
        print("left by", ray.core.generated.common_pb2.NodeDeathInfo.Reason.Name(gone[0]["DeathReason"]))
    """)
    assert "answer 42" in output
    assert "left by AUTOSCALER_DRAIN_IDLE" in output
    wait_until(lambda: not lab.workers(), "the worker to be terminated")
    trimtab.process.stop()
    files = [trimtab.process.log, *(file for file in trimtab.state_dir.rglob("*") if file.is_file())]
    assert [file for file in files if TOKEN.encode() in file.read_bytes()] == []
