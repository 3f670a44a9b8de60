"""Python that the lab appends to Ceph's `mgr_module.py`, so that Debian's build of the manager runs reliably."""

# Without this default, every start of a manager files crash reports, which raise HEALTH_WARN.
DEFAULT_NOTIFY_TYPES = """
MgrModule.NOTIFY_TYPES = []
"""

# Python 3.14 would start cephadm's pool of workers from a server process, which the manager cannot be.
FORKED_WORKERS = """
import multiprocessing
multiprocessing.set_start_method("fork", force=True)
"""

# Each manager module runs in a sub-interpreter, and Ceph 18 hands live objects from one to another. From Python 3.12
# on, each interpreter numbers its classes by itself, and caches their methods by that number. So a foreign object can
# get the method of an unrelated class: PyYAML's Dumper then misses an `__init__`, and cephadm's module crashes.
# Copies that are unpickled on the other side have that side's classes. Later releases of Ceph do the same.
COPIED_REMOTE_CALLS = """
import pickle
import sys

def _pickled(value):
    specs = sys.modules.get("ceph.deployment.service_spec")
    if specs:  # a ServiceSpec cannot be made without its type
        specs.ServiceSpec.__getnewargs__ = lambda spec: (spec.service_type,)
    return pickle.dumps(value)

def _answer_remote_call(self, method_name, pickled_arguments):
    if not hasattr(self, method_name):
        return None
    args, kwargs = pickle.loads(pickled_arguments)
    return _pickled(getattr(self, method_name)(*args, **kwargs))

def _call_remote(self, module_name, method_name, *args, **kwargs):
    call = (method_name, _pickled((args, kwargs)))
    pickled_answer = self._ceph_dispatch_remote(module_name, "_answer_remote_call", call, {})
    if pickled_answer is None:
        raise NameError(f"{module_name} has no method {method_name}")
    return pickle.loads(pickled_answer)

MgrModule._answer_remote_call = _answer_remote_call
MgrModule.remote = _call_remote
"""

BY_RELEASE = {
    18: DEFAULT_NOTIFY_TYPES + COPIED_REMOTE_CALLS,
    20: DEFAULT_NOTIFY_TYPES + FORKED_WORKERS,
}
