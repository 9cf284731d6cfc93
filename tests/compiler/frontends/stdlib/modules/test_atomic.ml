open Check

let run () =
  let n = Atomic.make 1 and text = Atomic.make_contended "a" in
  Atomic.incr n;
  show (Atomic.fetch_and_add n 5);
  show (Atomic.compare_and_set n 0 9);
  show (Atomic.compare_and_set n 7 9);
  show (Atomic.exchange n (-1));
  Atomic.decr n;
  show (Atomic.get n);
  let survives store =
    Gc.full_major ();
    store (string_of_int (opaque 42));
    Gc.minor ();
    ignore (opaque (List.init 50 string_of_int));
    show (Atomic.get text)
  in
  survives (Atomic.set text);
  survives (fun s -> show (Atomic.exchange text s));
  survives (fun s -> show (Atomic.compare_and_set text (Atomic.get text) s))
