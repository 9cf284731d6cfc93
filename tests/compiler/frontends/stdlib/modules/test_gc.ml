open Check

(* The numbers differ from OCaml's, so only what must hold of any collector is printed. *)
let run () =
  let before = Gc.quick_stat () and words = Gc.minor_words () and bytes = Gc.allocated_bytes () in
  let kept = List.init (opaque 1000) Option.some in
  let grown = Gc.minor_words () -. words in
  show (grown >= 5000. && grown < 5100.);
  List.iter (fun collect -> collect ()) [ Gc.minor; Gc.major; Gc.full_major; Gc.compact ];
  ignore (Gc.major_slice 0);
  let after = Gc.stat () and minor, promoted, major = Gc.counters () in
  show (Gc.allocated_bytes () -. bytes >= 40_000., minor >= 5000., promoted > 0., major >= promoted);
  show (after.minor_collections > before.minor_collections, after.compactions);
  show (after.major_collections > before.major_collections, after.forced_major_collections > 0);
  show (after.live_words >= 5000, after.top_heap_words >= after.live_words, List.length kept);
  show (Gc.get ());
  Gc.set { (Gc.get ()) with space_overhead = 200; minor_heap_size = 1 lsl 20 };
  show (Gc.get (), Gc.get_minor_free () >= 0)
