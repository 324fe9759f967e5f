# Writes OUTPUT, a C file that holds each of FILES (paths below ROOT, separated by "|") as a string.
string(REPLACE "|" ";" FILES "${FILES}")
set(table "")
foreach(path IN LISTS FILES)
  file(READ "${ROOT}/${path}" text)
  string(REPLACE "\\" "\\\\" text "${text}")
  string(REPLACE "\"" "\\\"" text "${text}")
  string(REPLACE "?" "\\?" text "${text}")
  string(REPLACE "\n" "\\n\"\n\"" text "${text}")
  string(APPEND table "{\"${path}\",\n\"${text}\"},\n")
endforeach()
file(WRITE "${OUTPUT}" "#include \"runtime/source.h\"\n"
     "const aw_embedded_file aw_embedded_files[] = {\n${table}{NULL, NULL}};\n")
