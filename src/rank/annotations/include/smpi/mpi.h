/* Another name for it. */
#include <smpi/smpi.h>
