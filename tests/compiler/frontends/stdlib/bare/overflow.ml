let rec endless n = 1 + Sys.opaque_identity (endless (n + 1))

let run () =
  at_exit (fun () -> print_string (" and " ^ string_of_int 1 ^ " at_exit function"));
  print_string "flushed";
  print_int (endless 0)
