# The databases need SQLite 3.31, which can stop a file from running views and triggers of its own.
find_package(SQLite3 3.31 REQUIRED)
target_link_libraries(anywave_objects PUBLIC SQLite::SQLite3)
