"""The corners of MPI that mpi4py reaches by itself. library_test.cpp and acceptance/real_programs.py run it."""

import threading
import time
from collections.abc import Callable

import numpy as np
from mpi4py import MPI
from mpi4py.util import dtlib, pkl5

comm = MPI.COMM_WORLD
rank, size = comm.rank, comm.size
left, right = (rank - 1) % size, (rank + 1) % size

# Pickled objects go through matched probes, attributes and private duplicates.
assert comm.sendrecv({"from": rank}, right, source=left) == {"from": left}
assert comm.alltoall([(rank, peer) for peer in range(size)]) == [(peer, rank) for peer in range(size)]
assert comm.scan([rank]) == list(range(rank + 1))
assert pkl5.Intracomm(comm).bcast(np.arange(100_000) if rank == 0 else None)[-1] == 99_999

# It may have been built for a newer MPICH than Tutti was.
for known in vars(MPI).values():
    assert not isinstance(known, MPI.Datatype) or known == MPI.DATATYPE_NULL or known.Get_size() > 0

record = np.dtype([("id", "i2"), ("weight", "f8", 2)], align=True)
datatype = dtlib.from_numpy_dtype(record).Commit()
assert dtlib.to_numpy_dtype(datatype).itemsize == record.itemsize
records = np.zeros(size, record)
records[rank] = rank, (1, rank)
comm.Allgather(MPI.IN_PLACE, [records, datatype])
assert list(records["weight"][:, 1]) == list(range(size))


def keep_left(first: MPI.buffer, second: MPI.buffer, _: MPI.Datatype) -> None:
    second[:] = first


values = np.array([rank + 10.0])
comm.Iallreduce(MPI.IN_PLACE, values, MPI.Op.Create(keep_left, commute=False)).Wait()
assert values[0] == 10

status = MPI.Status()
comm.Sendrecv_replace(values, right, 3, status=status)
assert (status.source, status.tag, status.Get_count(MPI.DOUBLE)) == (left, 3, 1)


def error_class_of(call: Callable[..., object], *arguments: object) -> object:
    try:
        call(*arguments)
    except MPI.Exception as error:
        return error.Get_error_class()
    return MPI.SUCCESS


assert error_class_of(comm.Send, values, size) == MPI.ERR_RANK
assert error_class_of(comm.Allreduce, values, values) == MPI.ERR_BUFFER

start = time.perf_counter(), MPI.Wtime()
time.sleep(3600)
assert abs(time.perf_counter() - start[0] - 3600) < 0.1 and abs(MPI.Wtime() - start[1] - 3600) < 0.1

# An hour ahead of the real clock, a timed wait still takes as long as it says.
event = threading.Event()
assert not event.wait(0.02)
threading.Timer(0.02, event.set).start()
assert event.wait(60)

comm.Barrier()
if rank == 0:
    print("passed")
