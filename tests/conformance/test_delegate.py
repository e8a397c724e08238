import shutil
import subprocess

import pytest

from circle_conformance.cli import main

pytest.importorskip("ai_edge_litert")

# Device 0 takes no operator. Device 1 takes all, and computes nothing. Only the members in use are declared.
DELEGATE = """
typedef struct { void *before[3]; int (*invoke)(void *, void *); void *rest[7]; } Registration;
typedef struct {
    long tensors; int (*plan)(void *, void **); void *between[6]; int (*replace)(void *, Registration, void *, void *);
} Context;
static char device;
static int invoke(void *context, void *node) { return 0; }
static int prepare(Context *context, void *delegate) {
    void *nodes;
    context->plan(context, &nodes);
    return device == '1' ? context->replace(context, (Registration){.invoke = invoke}, nodes, delegate) : 0;
}
static struct { void *data; int (*prepare)(Context *, void *); void *rest[8]; } delegate = {0, prepare};
void *tflite_plugin_create_delegate(char **keys, char **values, long count, void (*report)(const char *)) {
    device = values[0][0];
    return device < '2' ? &delegate : (report("no such device"), (void *)0);
}
void tflite_plugin_destroy_delegate(void *delegate) {}
"""


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    if not shutil.which("cc"):
        pytest.skip("there is no C compiler")
    path = tmp_path_factory.mktemp("delegate") / "delegate.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-x", "c", "-", "-o", path], input=DELEGATE.encode(), check=True)
    return path


@pytest.fixture
def run(tmp_path, capfd):
    def run(library, device=0):
        (tmp_path / "mine.py").write_text(
            "from circle_conformance.runtimes.litert.delegate import LiteRTDelegate\n"
            "class Mine(LiteRTDelegate):\n"
            f"    library, options = {str(library)!r}, {{'device': {device}}}\n"
        )
        status = main(["test", "--runtime", f"{tmp_path / 'mine.py'}:Mine", "--id", "ADD/each_type/dtype=f32"])
        return status, "".join(capfd.readouterr())

    return run


def test_litert_cannot_pass_a_case_in_the_place_of_the_delegate(run, library):
    status, said = run(library)
    assert (status, "takes no operator" in said) == (1, True)
    status, said = run(library, device=1)
    assert (status, "elements are wrong" in said) == (1, True)


def test_a_library_that_does_not_load_stops_the_run(run, library):
    for (status, said), cause in (run("absent.so"), "absent.so"), (run(library, device=8), "no such device"):
        assert (status, "cannot load the runtime" in said, cause in said) == (2, True, True)
