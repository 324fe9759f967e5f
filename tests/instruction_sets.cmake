# The solver harness under each instruction set. Those that this processor lacks are skipped.
set(if_present [["$1" devices --json | grep -q "\"$ANYWAVE_CPU_ISA\"" && shift || exit 77]])
foreach(name amx avx512bf16 avx512 avx2 neon portable)
  anywave_test(solvers_cpu_${name}
               COMMAND sh -c "${if_present} && exec \"$@\"" sh $<TARGET_FILE:anywave_cli>
                       $<TARGET_FILE:check_solvers> --device cpu --count 25 --configs 6 --size 3e6
               ENVIRONMENT ANYWAVE_CPU_ISA=${name})
  anywave_test(knn_cpu_${name}
               COMMAND sh -c "${if_present} && exec \"$@\"" sh $<TARGET_FILE:anywave_cli>
                       $<TARGET_FILE:test_knn> small
               ENVIRONMENT ANYWAVE_CPU_ISA=${name} ANYWAVE_DEVICE=cpu)
endforeach()
foreach(name avx2 portable)
  anywave_test(index_cpu_${name}
               COMMAND sh -c "${if_present} && exec \"$@\"" sh $<TARGET_FILE:anywave_cli>
                       $<TARGET_FILE:test_index> small
               ENVIRONMENT ANYWAVE_CPU_ISA=${name} ANYWAVE_DEVICE=cpu)
endforeach()
