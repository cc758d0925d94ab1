from .errors import InputError as InputError
from .errors import InputWarning as InputWarning
from .transfer.annotate import annotate as annotate
from .transfer.annotate import train as train
from .transfer.model import Model as Model
from .transfer.storage import load as load
from .transfer.thresholds import set_threshold as set_threshold
