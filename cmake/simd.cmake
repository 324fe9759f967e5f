# Each instruction set's file is compiled for that set, and only on its own kind of processor. The
# rest of the library keeps to the baseline, so one binary runs everywhere.
include(CheckSymbolExists)
check_symbol_exists(__x86_64__ "" ANYWAVE_X86_64)
check_symbol_exists(__aarch64__ "" ANYWAVE_AARCH64)

function(anywave_instruction_set name built)
  set(source ${PROJECT_SOURCE_DIR}/src/simd/${name}.c)
  if(built)
    set(options -ffp-contract=fast ${ARGN})
    if(ANYWAVE_FUZZ) # microkernels parse nothing, and take many minutes to instrument
      list(APPEND options -fno-sanitize=all -O0)
    endif()
    set_source_files_properties(${source} PROPERTIES COMPILE_OPTIONS "${options}")
  else()
    set_source_files_properties(${source} PROPERTIES HEADER_FILE_ONLY ON)
  endif()
endfunction()

set(avx2_options -mavx2 -mfma -mf16c -mbmi2)
set(avx512_options ${avx2_options} -mavx512f -mavx512bw -mavx512dq -mavx512vl)
anywave_instruction_set(portable ON)
anywave_instruction_set(neon "${ANYWAVE_AARCH64}")
anywave_instruction_set(avx2 "${ANYWAVE_X86_64}" ${avx2_options})
anywave_instruction_set(avx512 "${ANYWAVE_X86_64}" ${avx512_options})
anywave_instruction_set(avx512bf16 "${ANYWAVE_X86_64}" ${avx512_options} -mavx512bf16)
anywave_instruction_set(amx "${ANYWAVE_X86_64}" ${avx512_options} -mamx-tile -mamx-bf16)
