let run () =
  print_string "flushed";
  raise Not_found
