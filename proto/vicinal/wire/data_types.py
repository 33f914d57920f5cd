"""The API's data types, and NumPy's."""

import numpy as np

from vicinal.v1.arrays_pb2 import DataType
from vicinal.values.table import CELL_TYPES

DATA_TYPES = {dtype: DataType.Value(f"DATA_TYPE_{dtype.name.upper()}") for dtype in CELL_TYPES}
DTYPES = {data_type: dtype for dtype, data_type in DATA_TYPES.items()}
LITTLE_ENDIAN = {dtype: dtype.newbyteorder("<") for dtype in CELL_TYPES}

# The types of the packed lists `double` and `sfixed64`.
DOUBLE = np.dtype("<f8")
SFIXED64 = np.dtype("<i8")
