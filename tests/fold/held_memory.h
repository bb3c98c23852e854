#pragma once

#include <dirent.h>
#include <stdio.h>
#include <sys/stat.h>

// In MiB: this process's own pages, and those of every file in memory that it has open, which include all messages.
static long held_memory(void) {
  long kibibytes = 0;
  char line[256];
  FILE* status = fopen("/proc/self/status", "r");
  while (fgets(line, sizeof line, status) && sscanf(line, "RssAnon: %ld", &kibibytes) != 1) continue;
  fclose(status);
  DIR* files = opendir("/proc/self/fd");
  struct stat file;
  for (struct dirent* entry; (entry = readdir(files));) {
    if (fstatat(dirfd(files), entry->d_name, &file, 0) == 0 && S_ISREG(file.st_mode) && file.st_nlink == 0)
      kibibytes += file.st_blocks / 2;
  }
  closedir(files);
  return kibibytes / 1024;
}
