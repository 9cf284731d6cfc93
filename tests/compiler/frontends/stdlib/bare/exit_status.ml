let run () =
  at_exit (fun () -> prerr_string "leaving");
  print_string "unflushed";
  try exit 259 with _ -> print_string "exit is not an exception"
