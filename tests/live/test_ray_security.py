"""A real head that demands both a token and mutual TLS."""

import json
import subprocess

import pytest

from harness import Head, Trimtab, wait_until

TOKEN = "4f1c0ffee7e57700c3a1"
NODE_TYPE = "[node_types.small]\nresources = { CPU = 1 }\n"


def make_certificate(folder, name):
    """Self-signed, so that it is its own authority."""
    certificate, key = folder / f"{name}.crt", folder / f"{name}.key"
    command = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "1", "-subj", "/CN=localhost"]
    command += ["-addext", "subjectAltName=DNS:localhost,IP:127.0.0.1", "-out", certificate, "-keyout", key]
    subprocess.run(command, check=True, capture_output=True)
    return certificate, key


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
        ({"RAY_USE_TLS": "0"}, "cannot be reached"),
    ],
)
def test_wrong_credentials_are_explained(lab, head, change, message):
    result = Trimtab(lab, head.address, NODE_TYPE, {**head.env, **change}).command("snapshot")
    assert result.returncode == 1
    assert message in result.stderr
    assert TOKEN not in result.stderr


def test_a_head_from_another_authority_is_not_trusted(lab, head):
    other, _ = make_certificate(lab.folder, "other")
    result = Trimtab(lab, head.address, NODE_TYPE, {**head.env, "RAY_TLS_CA_CERT": str(other)}).command("snapshot")
    assert result.returncode == 1
    assert "cannot be reached" in result.stderr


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
