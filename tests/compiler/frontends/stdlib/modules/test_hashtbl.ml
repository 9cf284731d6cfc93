open Check

type shape = Dot | Line of float | Box of { width : int; name : string }
type point = { x : float; y : float }

let rec cycle = 1 :: 2 :: cycle

let hashes v =
  show Hashtbl.(hash v, seeded_hash (-7) v, hash_param 3 100 v, hash_param 100 4 v, hash_param 0 0 v)

module Caseless = Hashtbl.Make (struct
  type t = string

  let equal a b = String.lowercase_ascii a = String.lowercase_ascii b
  let hash s = String.hash (String.lowercase_ascii s)
end)

let run () =
  List.iter hashes [ 0; -1; 1 lsl 31; 1 lsl 40; max_int; min_int ];
  List.iter hashes (List.init 18 (fun n -> String.init n (fun i -> Char.chr (250 - i))));
  List.iter hashes [ 0.; -0.; 1.5; nan; -.nan; infinity ];
  List.iter hashes [ Dot; Line 2.; Box { width = 1; name = "b" } ];
  hashes (-1l, Int32.min_int, -1L, 0x123456789L, -1n, 0x123456789n);
  hashes (Array.init 30 float, 1);
  hashes ({ x = 1.; y = 2. }, [||], `Tag 1, Not_found, Failure "f");
  hashes (Array.init 400 (fun i -> [ i ]));
  hashes cycle;
  let forced = lazy (opaque "text") in
  ignore (Lazy.force forced);
  hashes (forced, 1);
  let table = Hashtbl.create 1 in
  for i = 0 to 99 do
    Hashtbl.add table (i mod 70, string_of_int (i mod 7)) i
  done;
  Hashtbl.remove table (0, "0");
  Hashtbl.filter_map_inplace (fun _ n -> if n mod 3 = 0 then None else Some (-n)) table;
  show (List.of_seq (Hashtbl.to_seq_values table), Hashtbl.stats table, Hashtbl.find_all table (1, "1"));
  attempt (fun () -> Hashtbl.find table (0, ""));
  let randomised = Hashtbl.create ~random:true 1 and caseless = Caseless.create 1 in
  Hashtbl.add randomised "k" 1;
  Caseless.add caseless "Key" 2;
  show (Hashtbl.find (Hashtbl.rebuild randomised) "k", Caseless.find_opt caseless "kEY")
