// The results of SMPI_SHARED_CALL. A pointer means nothing in another process, so each keeps its own.
#include <pthread.h>
#include <search.h>
#include <smpi/annotations.h>
#include <stdlib.h>
#include <string.h>

struct kept_result {
  const char* function;
  const char* key;
  void* result;
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static void* tree;

static int compare(const void* first, const void* second) {
  const struct kept_result *a = first, *b = second;
  const int order = strcmp(a->function, b->function);
  return order != 0 ? order : strcmp(a->key, b->key);
}

static const struct kept_result* find(const char* function, const char* key) {
  pthread_mutex_lock(&mutex);
  struct kept_result** const node = tfind(&(struct kept_result){function, key}, &tree, compare);
  const struct kept_result* const found = node != NULL ? *node : NULL;
  pthread_mutex_unlock(&mutex);
  return found;
}

int tutti_has_result(const char* function, const char* key) { return find(function, key) != NULL; }

void* tutti_result(const char* function, const char* key) {
  const struct kept_result* const found = find(function, key);
  return found != NULL ? found->result : NULL;
}

void* tutti_keep_result(const char* function, const char* key, void* result) {
  const size_t key_size = strlen(key) + 1;
  struct kept_result* const kept = malloc(sizeof *kept + key_size);
  if (kept == NULL) return result;
  *kept = (struct kept_result){function, memcpy(kept + 1, key, key_size), result};
  pthread_mutex_lock(&mutex);
  struct kept_result** const node = tsearch(kept, &tree, compare);
  if (node == NULL || *node != kept) free(kept);
  pthread_mutex_unlock(&mutex);
  return result;
}
