// Every MPI function that the recorder of a real job takes, with its handler. The preloaded library
// reads the names. SERVED calls are those that it takes without a recorder too. Any other call that makes a
// communicator or a request is refused when that is used.
// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names
#define BOTH_WIDTHS(name, handler) CALL(name, Handlers<int>::handler) CALL(name##_c, Handlers<Wide>::handler)
#define REFUSED(name) CALL(name, refuse)

SERVED(Init, initialise<int*, char***>)
SERVED(Init_thread, initialise<int*, char***, int, int*>)
CALL(Finalize, finalize)

BOTH_WIDTHS(Send, send<SendMode::standard>)
BOTH_WIDTHS(Isend, start_send<SendMode::standard>)
BOTH_WIDTHS(Send_init, prepare_send<SendMode::standard>)
BOTH_WIDTHS(Rsend, send<SendMode::standard>)
BOTH_WIDTHS(Irsend, start_send<SendMode::standard>)
BOTH_WIDTHS(Rsend_init, prepare_send<SendMode::standard>)
BOTH_WIDTHS(Ssend, send<SendMode::synchronous>)
BOTH_WIDTHS(Issend, start_send<SendMode::synchronous>)
BOTH_WIDTHS(Ssend_init, prepare_send<SendMode::synchronous>)
BOTH_WIDTHS(Bsend, send<SendMode::buffered>)
BOTH_WIDTHS(Ibsend, start_send<SendMode::buffered>)
BOTH_WIDTHS(Bsend_init, prepare_send<SendMode::buffered>)
BOTH_WIDTHS(Recv, receive)
BOTH_WIDTHS(Irecv, start_receive)
BOTH_WIDTHS(Recv_init, prepare_receive)
BOTH_WIDTHS(Sendrecv, send_and_receive)
BOTH_WIDTHS(Sendrecv_replace, send_and_replace)
BOTH_WIDTHS(Isendrecv, start_exchange)
BOTH_WIDTHS(Isendrecv_replace, start_replacement)
BOTH_WIDTHS(Mrecv, receive_claimed)
BOTH_WIDTHS(Imrecv, start_claimed_receive)
CALL(Psend_init, prepare_partitions<true>)
CALL(Precv_init, prepare_partitions<false>)
CALL(Pready, mark_one)
CALL(Pready_range, mark_range)
CALL(Pready_list, mark_list)
CALL(Grequest_start, start_generalised)
CALL(Probe, probe)
CALL(Iprobe, try_probe)
CALL(Mprobe, claim)
CALL(Improbe, try_claim)
CALL(Start, start_one)
CALL(Startall, start_all)
CALL(Request_free, free_request)
CALL(Cancel, cancel)
CALL(Wait, wait_one)
CALL(Waitall, wait_all)
CALL(Waitany, wait_any)
CALL(Waitsome, complete_some<false>)
CALL(Test, test_one)
CALL(Testall, test_all)
CALL(Testany, test_any)
CALL(Testsome, complete_some<true>)

// Each form of a collective. Its arguments are read by a template of signatures.hpp, whose own come last here.
#define FORMS(TAKE, name, iname, suffix, ...) TAKE(name##suffix, CollectiveHandler<__VA_ARGS__>::blocking) \
  CALL(iname##suffix, CollectiveHandler<__VA_ARGS__>::start) CALL(name##_init##suffix, CollectiveHandler<__VA_ARGS__>::prepare)
#define IN_BOTH_WIDTHS(TAKE, describe, name, iname, read, ...) \
  FORMS(TAKE, name, iname, , read<__VA_ARGS__ __VA_OPT__(,) int>, &Handles::describe) \
  FORMS(TAKE, name, iname, _c, read<__VA_ARGS__ __VA_OPT__(,) Wide>, &Handles::describe)
#define COLLECTIVE(...) IN_BOTH_WIDTHS(SERVED, collective, __VA_ARGS__)
#define NEIGHBOURHOOD(name, ...) IN_BOTH_WIDTHS(CALL, neighbourhood, Neighbor_##name, Ineighbor_##name, __VA_ARGS__)

FORMS(SERVED, Barrier, Ibarrier, , of_barrier)
COLLECTIVE(Allgather, Iallgather, of_unrooted, allgather)
COLLECTIVE(Allgatherv, Iallgatherv, of_allgatherv)
COLLECTIVE(Allreduce, Iallreduce, of_reduction, allreduce)
COLLECTIVE(Alltoall, Ialltoall, of_unrooted, alltoall)
COLLECTIVE(Alltoallv, Ialltoallv, of_alltoallv)
COLLECTIVE(Alltoallw, Ialltoallw, of_alltoallw)
COLLECTIVE(Bcast, Ibcast, of_bcast)
COLLECTIVE(Exscan, Iexscan, of_reduction, exscan)
COLLECTIVE(Gather, Igather, of_rooted, gather)
COLLECTIVE(Gatherv, Igatherv, of_gatherv)
COLLECTIVE(Reduce, Ireduce, of_reduce)
COLLECTIVE(Reduce_scatter, Ireduce_scatter, of_reduce_scatter)
COLLECTIVE(Reduce_scatter_block, Ireduce_scatter_block, of_reduction, reduce_scatter_block)
COLLECTIVE(Scan, Iscan, of_reduction, scan)
COLLECTIVE(Scatter, Iscatter, of_rooted, scatter)
COLLECTIVE(Scatterv, Iscatterv, of_scatterv)
NEIGHBOURHOOD(allgather, of_unrooted, allgather)
NEIGHBOURHOOD(allgatherv, of_allgatherv)
NEIGHBOURHOOD(alltoall, of_unrooted, alltoall)
NEIGHBOURHOOD(alltoallv, of_alltoallv)
NEIGHBOURHOOD(alltoallw, of_alltoallw)  // its displacements are wider, but are not read

SERVED(Comm_free, free_communicator)
SERVED(Comm_disconnect, free_communicator)
CALL(Comm_idup, Constructor<>::start_duplicate)
CALL(Comm_idup_with_info, Constructor<MPI_Info>::start_duplicate)
CALL(Comm_create_group, Constructor<MPI_Comm, MPI_Group, int>::create_among_members)
CALL(Comm_create_from_group, Constructor<MPI_Group, const char*, MPI_Info, MPI_Errhandler>::create_among_members)
CALL(Intercomm_create, Constructor<MPI_Comm, int, MPI_Comm, int, int>::create_among_members)
CALL(Intercomm_create_from_groups, Constructor<MPI_Group, int, MPI_Group, int, const char*, MPI_Info, MPI_Errhandler>::create_among_members)
CALL(Intercomm_merge, Constructor<int>::create)
CALL(Comm_dup, Constructor<>::create)
CALL(Comm_dup_with_info, Constructor<MPI_Info>::create)
CALL(Comm_split, Constructor<int, int>::create)
CALL(Comm_split_type, Constructor<int, int, MPI_Info>::create)
CALL(Comm_create, Constructor<MPI_Group>::create)
CALL(Cart_create, Constructor<int, Ints, Ints, int>::create)
CALL(Cart_sub, Constructor<Ints>::create)
CALL(Graph_create, Constructor<int, Ints, Ints, int>::create)
CALL(Dist_graph_create, Constructor<int, Ints, Ints, Ints, Ints, MPI_Info, int>::create)
CALL(Dist_graph_create_adjacent, Constructor<int, Ints, Ints, int, Ints, Ints, MPI_Info, int>::create)

#define FILE_ACCESS(name, form, ...) \
  CALL(File_##name, FileAccess<int, __VA_ARGS__>::form) CALL(File_##name##_c, FileAccess<Wide, __VA_ARGS__>::form)
#define FILE_ACCESSES(verb) \
  FILE_ACCESS(verb, blocking, StorageAction::verb, Manner::alone) \
  FILE_ACCESS(verb##_at, blocking, StorageAction::verb, Manner::alone, Offset) \
  FILE_ACCESS(verb##_all, blocking, StorageAction::verb, Manner::together) \
  FILE_ACCESS(verb##_at_all, blocking, StorageAction::verb, Manner::together, Offset) \
  FILE_ACCESS(verb##_shared, blocking, StorageAction::verb, Manner::in_turn) \
  FILE_ACCESS(verb##_ordered, blocking, StorageAction::verb, Manner::together) \
  FILE_ACCESS(i##verb, start, StorageAction::verb, Manner::alone) \
  FILE_ACCESS(i##verb##_at, start, StorageAction::verb, Manner::alone, Offset) \
  FILE_ACCESS(i##verb##_all, start, StorageAction::verb, Manner::alone) \
  FILE_ACCESS(i##verb##_at_all, start, StorageAction::verb, Manner::alone, Offset) \
  FILE_ACCESS(i##verb##_shared, start, StorageAction::verb, Manner::in_turn) \
  FILE_ACCESS(verb##_all_begin, begin_split, StorageAction::verb, Manner::together) \
  FILE_ACCESS(verb##_at_all_begin, begin_split, StorageAction::verb, Manner::together, Offset) \
  FILE_ACCESS(verb##_ordered_begin, begin_split, StorageAction::verb, Manner::together) \
  CALL(File_##verb##_all_end, end_split) CALL(File_##verb##_at_all_end, end_split) CALL(File_##verb##_ordered_end, end_split)

FILE_ACCESSES(read)
FILE_ACCESSES(write)
CALL(File_open, open_file)
CALL(File_close, close_file)
CALL(File_delete, delete_file)
CALL(File_sync, use_metadata<Manner::alone>)
CALL(File_get_size, use_metadata<Manner::alone, MPI_Offset*>)
CALL(File_set_size, use_metadata<Manner::together, Offset>)
CALL(File_preallocate, use_metadata<Manner::together, Offset>)
CALL(File_set_view, agree_on_file<Offset, Type, Type, const char*, MPI_Info>)
CALL(File_set_info, agree_on_file<MPI_Info>)
CALL(File_set_atomicity, agree_on_file<int>)
CALL(File_seek_shared, agree_on_file<Offset, int>)

#define ONE_SIDED(name, ...) CALL(name, WindowCalls<int>::__VA_ARGS__) CALL(name##_c, WindowCalls<Wide>::__VA_ARGS__)

ONE_SIDED(Win_create, create)
ONE_SIDED(Win_allocate, allocate)
ONE_SIDED(Win_allocate_shared, allocate)
ONE_SIDED(Put, transfer<false>)
ONE_SIDED(Rput, transfer<false, MPI_Request*>)
ONE_SIDED(Get, transfer<true>)
ONE_SIDED(Rget, transfer<true, MPI_Request*>)
ONE_SIDED(Accumulate, accumulate<>)
ONE_SIDED(Raccumulate, accumulate<MPI_Request*>)
ONE_SIDED(Get_accumulate, get_and_accumulate<>)
ONE_SIDED(Rget_accumulate, get_and_accumulate<MPI_Request*>)
CALL(Fetch_and_op, fetch_and_accumulate)
CALL(Compare_and_swap, compare_and_swap)
CALL(Win_create_dynamic, create_dynamic_window)
CALL(Win_free, free_window)
CALL(Win_test, test_window)
CALL(Win_fence, Epoch<&Window::fence>::call)
CALL(Win_lock, Epoch<&Window::lock>::call)
CALL(Win_unlock, Epoch<&Window::unlock>::call)
CALL(Win_lock_all, Epoch<&Window::lock_all>::call)
CALL(Win_unlock_all, Epoch<&Window::unlock_all>::call)
CALL(Win_flush, Epoch<&Window::flush>::call)
CALL(Win_flush_all, Epoch<&Window::flush_all>::call)
CALL(Win_flush_local, Epoch<&Window::flush_local>::call)
CALL(Win_flush_local_all, Epoch<&Window::flush_local_all>::call)
CALL(Win_post, Epoch<&Window::post>::call)
CALL(Win_start, Epoch<&Window::start>::call)
CALL(Win_complete, Epoch<&Window::complete>::call)
CALL(Win_wait, Epoch<&Window::wait>::call)

// Other jobs have recorders of their own, or none.
REFUSED(Comm_spawn)
REFUSED(Comm_spawn_multiple)
REFUSED(Comm_connect)
REFUSED(Comm_accept)
REFUSED(Comm_join)
// NOLINTEND(bugprone-macro-parentheses)
