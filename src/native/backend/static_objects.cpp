// A module's static objects, such as the catalogue, are never destroyed. It is loaded late, so they would go before
// the program's own destructors and exit handlers, which may still call MPI.
extern "C" int __wrap___cxa_atexit(void (* /*destroy*/)(void*), void* /*object*/, void* /*library*/) { return 0; }
