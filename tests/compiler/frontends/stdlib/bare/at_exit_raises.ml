let run () =
  at_exit (fun () -> print_string "still runs");
  at_exit (fun () -> failwith "in at_exit")
