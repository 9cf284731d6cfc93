open Check

exception Registered of int

let run () =
  Callback.register "successor" succ;
  Callback.register_exception "registered" (Registered 0);
  Callback.register "Printexc.handle_uncaught_exception" (fun e (_ : bool) ->
      print_endline ("handled " ^ Printexc.to_string e));
  Gc.full_major ();
  raise (Registered 1)
