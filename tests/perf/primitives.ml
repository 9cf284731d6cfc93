(* Loops that spend their time in one of the runtime's primitives. *)

let repeat count f =
  for i = 1 to count do
    ignore (Sys.opaque_identity (f i))
  done

let words = Array.init 64 (fun i -> String.make (1 + (i mod 20)) 'a' ^ string_of_int i)
let tuples = Array.init 64 (fun i -> (i / 16, words.(i / 4), [ 1.; float i ]))
let lists = Array.init 64 (fun _ -> List.init 200 Fun.id)
let pairwise count f items = repeat count (fun i -> f items.(i land 63) items.((i + 1) land 63))

let () =
  match Sys.argv.(1) with
  | "compare-tuples" -> pairwise 4_000_000 compare tuples
  | "equal-lists" -> pairwise 100_000 ( = ) lists
  | "compare-strings" -> pairwise 10_000_000 String.compare words
  | "equal-strings" -> pairwise 20_000_000 String.equal words
  | "hash-integers" -> repeat 10_000_000 Hashtbl.hash
  | "hash-strings" -> repeat 5_000_000 (fun i -> Hashtbl.hash words.(i land 63))
  | "hash-tuples" -> repeat 2_000_000 (fun i -> Hashtbl.hash tuples.(i land 63))
  | "make-arrays" -> repeat 4_000_000 (fun i -> Array.make (i land 63) words)
  | "blit-arrays" -> repeat 1_000_000 (fun i -> Array.blit words (i land 15) words 16 24)
  | "copy-arrays" -> repeat 3_000_000 (fun _ -> Array.copy words)
  | "join-strings" -> pairwise 4_000_000 ( ^ ) words
  | "print-integers" -> repeat 1_000_000 string_of_int
  | name -> failwith name
