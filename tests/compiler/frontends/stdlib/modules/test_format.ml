open Check

let run () =
  let numbers = Format.pp_print_list ~pp_sep:Format.pp_print_space Format.pp_print_int in
  Format.set_margin 24;
  let boxed box = Format.printf (box ^^ "start@ %a@]@.") numbers (List.init 14 Fun.id) in
  List.iter boxed [ "@[<h>"; "@[<v 2>"; "@[<hv 1>"; "@[<hov 3>" ];
  Format.set_tags true;
  Format.printf "@{<b>%s@}@;<2 0>%5.2f@\n" "bold" 1.005;
  show (Format.asprintf "@[%a@,%t@]" numbers [ 1; 2 ] (Format.dprintf "%c" 'x'));
  Format.fprintf Format.str_formatter "%S" "q";
  show (Format.flush_str_formatter ());
  Format.eprintf "@[to standard error";
  Format.printf "@[flushed only@ at exit"
