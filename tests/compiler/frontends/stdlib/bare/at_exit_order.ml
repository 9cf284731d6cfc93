let run () =
  at_exit (fun () -> print_string "first registered");
  at_exit (fun () -> print_string "second registered, ");
  print_string "main, "
