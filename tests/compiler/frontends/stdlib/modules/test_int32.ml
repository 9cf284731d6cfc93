open Check

let run () =
  Boxed.exercise (module Int32);
  let open Int32 in
  pairs [ 3l; -1l; min_int; 0l ] (fun a b -> (add a b, mul a b, a < b, compare a b, div a b, rem a b));
  each [ 1.5; -0.; 1e40; 1e-45 ] (fun x -> (bits_of_float x, float_of_bits (bits_of_float x)));
  each [ -1l; 255l ] (fun n -> Printf.sprintf "%ld %lu %08lx %#lo %+li" n n n n n)
