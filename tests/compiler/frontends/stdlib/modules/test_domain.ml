open Check

let run () =
  let keys = List.init 20 (fun i -> Domain.DLS.new_key (fun () -> string_of_int i)) in
  Domain.DLS.set (List.nth keys 17) (String.make 2 'x');
  Gc.full_major ();
  Domain.cpu_relax ();
  Domain.at_exit (fun () -> print_endline "the domain ends");
  show (List.map Domain.DLS.get keys);
  show (Domain.self (), Domain.self_index (), Domain.is_main_domain ());
  show (Domain.recommended_domain_count () >= 1)
