// A plug-in of another release. Nothing else of it may be touched.
__attribute__((visibility("default"))) const char tutti_plugin_release[] = "0.0.7";
