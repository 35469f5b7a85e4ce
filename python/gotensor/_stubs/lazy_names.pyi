# For type checkers: the names that the package imports on first use.
# ruff: noqa: F403

from gotensor import accelerator as accelerator
from gotensor import amp as amp
from gotensor import autograd as autograd
from gotensor import backends as backends
from gotensor import compiler as compiler
from gotensor import cpu as cpu
from gotensor import cuda as cuda
from gotensor import distributed as distributed
from gotensor import distributions as distributions
from gotensor import fft as fft
from gotensor import func as func
from gotensor import hub as hub
from gotensor import jit as jit
from gotensor import legacy as legacy
from gotensor import library as library
from gotensor import linalg as linalg
from gotensor import multiprocessing as multiprocessing
from gotensor import nn as nn
from gotensor import optim as optim
from gotensor import overrides as overrides
from gotensor import profiler as profiler
from gotensor import quasirandom as quasirandom
from gotensor import signal as signal
from gotensor import sparse as sparse
from gotensor import special as special
from gotensor import testing as testing
from gotensor import utils as utils
from gotensor import vision as vision
from gotensor._interop.asarray import *
from gotensor._interop.dlpack import from_dlpack as from_dlpack
from gotensor._launcher.alias import install_as_torch as install_as_torch
from gotensor._ops import ops as ops
from gotensor._settings import *
from gotensor._stubs.legacy_names import *
from gotensor._symbolic import cond as cond
from gotensor._symbolic import sym_float as sym_float
from gotensor._symbolic import sym_int as sym_int
from gotensor._symbolic import sym_max as sym_max
from gotensor._symbolic import sym_min as sym_min
from gotensor._symbolic import sym_not as sym_not
from gotensor._symbolic import while_loop as while_loop
from gotensor._tensor.apply import apply as apply
from gotensor._tensor.printing import set_printoptions as set_printoptions
from gotensor._tensor.typeinfo import finfo as finfo
from gotensor._tensor.typeinfo import iinfo as iinfo
from gotensor._tracing.recompute import recompute as recompute
from gotensor._transforms.batching import vmap as vmap
from gotensor.amp import GradScaler as GradScaler
from gotensor.amp import autocast as autocast
from gotensor.amp._state import *
from gotensor.autograd.anomaly_mode import (
    is_anomaly_check_nan_enabled as is_anomaly_check_nan_enabled,
)
from gotensor.autograd.anomaly_mode import is_anomaly_enabled as is_anomaly_enabled
from gotensor.autograd.anomaly_mode import set_anomaly_enabled as set_anomaly_enabled
from gotensor.compiler import compile as compile
from gotensor.cuda.streams import Event as Event
from gotensor.cuda.streams import Stream as Stream
from gotensor.distributions.dirichlet import _sample_dirichlet as _sample_dirichlet
from gotensor.nn.utils.weight_norm import norm_except_dim as norm_except_dim
from gotensor.random import default_generator as default_generator
from gotensor.serialization import load as load
from gotensor.serialization import save as save
from gotensor.storage import *
from gotensor.utils.dlpack import to_dlpack as to_dlpack
