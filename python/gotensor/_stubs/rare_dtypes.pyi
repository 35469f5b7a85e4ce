# The dtypes of gotensor._C that have no legacy type.

from gotensor._stubs.types import dtype as _dtype

uint16: _dtype
uint32: _dtype
uint64: _dtype
complex32: _dtype
float8_e4m3fn: _dtype
float8_e4m3fnuz: _dtype
float8_e5m2: _dtype
float8_e5m2fnuz: _dtype
float8_e8m0fnu: _dtype

# No tensor can have these.
qint8: _dtype
quint8: _dtype
qint32: _dtype
quint4x2: _dtype
quint2x4: _dtype
bits1x8: _dtype
bits2x4: _dtype
bits4x2: _dtype
bits8: _dtype
bits16: _dtype
float4_e2m1fn_x2: _dtype
int1: _dtype
int2: _dtype
int3: _dtype
int4: _dtype
int5: _dtype
int6: _dtype
int7: _dtype
uint1: _dtype
uint2: _dtype
uint3: _dtype
uint4: _dtype
uint5: _dtype
uint6: _dtype
uint7: _dtype
