// Built under the file name of a GPU runtime.
int mock_device_count(void) { return 1; }
