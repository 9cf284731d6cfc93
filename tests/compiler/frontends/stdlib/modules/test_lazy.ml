open Check

let run () =
  let once = lazy (trace "forced" (String.make 2 'a')) and number = lazy (opaque 1.5) in
  show (Lazy.is_val once);
  Gc.full_major ();
  ignore (Lazy.force once);
  Gc.minor ();
  show (Lazy.force once, Lazy.is_val once, Lazy.force number);
  show (Array.map Lazy.force [| number; Lazy.from_val 2.5; lazy 3.5 |]);
  let failing = lazy (failwith (trace "failing" "no")) in
  each [ failing; failing ] Lazy.force;
  let rec own = lazy (Lazy.force own + 1) in
  each [ own; Lazy.from_fun (fun () -> 2); Lazy.map succ (lazy 3); Lazy.map_val succ (lazy 4) ] Lazy.force;
  show (match (lazy (opaque 1), lazy (lazy (opaque 2))) with (lazy a), (lazy (lazy b)) -> a + b);
  show (compare once (Lazy.from_val "aa"), Lazy.force_val (lazy (opaque 5)))
