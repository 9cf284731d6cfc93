open Check

let wide a b c d e f g h i j = [ a; b; c; d; e; f; g; h; i; j ]
let staged a = trace "first" (fun b c -> trace "second" (fun d e f g h i j -> wide a b c d e f g h i j))
let tupled (a, b, c, d, e, f, g, h) = a ^ b ^ c ^ d ^ e ^ f ^ g ^ h
let labelled ?(scale = trace "default" 2) ~base ?extra () = (scale * base, extra)

let rec rotate n a b c d e f g h = if n = 0 then [ a; b; c; d; e; f; g; h ] else swap (n - 1) h a b c d e f g
and swap n a b c d e f g h = (opaque rotate) n b a c d e f h g

let run () =
  let s = string_of_int in
  each [ wide; staged ] (fun f ->
      show (f (s 0) (s 1) (s 2) (s 3) (s 4) (s 5) (s 6) (s 7) (s 8) (s 9));
      let seven = opaque (f (s 0) (s 1) (s 2) (s 3) (s 4) (s 5) (s 6)) in
      (opaque (seven (s 7))) (s 8) (s 9));
  show (tupled (s 1, "b", "c", "d", "e", "f", "g", s 8), (opaque tupled) ("a", "b", "c", "d", "e", "f", "g", "h"));
  show (labelled ~base:3 (), (labelled ~extra:'x' ~scale:5) ~base:1 ());
  show (rotate 1_000_003 (s 1) (s 2) (s 3) (s 4) (s 5) (s 6) (s 7) (s 8));
  show (List.map (fun f -> f ()) (List.init 3 (fun i () -> i)))
