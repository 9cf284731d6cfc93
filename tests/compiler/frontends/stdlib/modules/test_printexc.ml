open Check

exception Several of int * string * float * int list
exception Custom

let run () =
  Printexc.register_printer (function Custom -> Some "customised" | _ -> None);
  each
    [ Out_of_memory; Sys_error "s"; Failure "f"; Invalid_argument "i"; End_of_file; Division_by_zero;
      Not_found; Match_failure ("f", 1, 2); Stack_overflow; Sys_blocked_io; Assert_failure ("f", 1, 2);
      Undefined_recursive_module ("f", 1, 2) ]
    (fun e -> Printexc.(to_string e, exn_slot_name e, exn_slot_id e));
  each [ Exit; Custom; Several (1, "s", 2.5, [ 1 ]) ] Printexc.to_string;
  attempt (fun () -> try raise Exit with e -> Printexc.(raise_with_backtrace e (get_raw_backtrace ())));
  show Printexc.(backtrace_status (), get_backtrace (), raw_backtrace_length (get_callstack 0));
  Printexc.record_backtrace true;
  show (Printexc.backtrace_status ());
  Printexc.record_backtrace false;
  at_exit (fun () -> print_endline "at exit");
  raise (Several (-1, "uncaught", 0.5, []))
