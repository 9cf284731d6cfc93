open Check
open Ephemeron

let[@inline never] fresh n = opaque (string_of_int n)
let collect () = Gc.full_major (); Gc.full_major ()

(* Values live in [roots] until they are dropped, and [probes] shows which of them have died. *)
let roots = Array.make 8 ""
let probes = Weak.create 8

let[@inline never] watched i =
  let v = fresh i in
  Weak.set probes i (Some v);
  v

let[@inline never] rooted i =
  roots.(i) <- watched i;
  roots.(i)

let drop places =
  List.iter (fun i -> roots.(i) <- "") places;
  collect ();
  show (List.filter (Weak.check probes) (List.init 8 Fun.id))

(* A call of its own, so that the caller's frame holds no key. *)
let[@inline never] apart f = (opaque f) ()

let single () =
  let one = apart (fun () -> K1.make (rooted 0) (watched 1)) in
  let two = apart (fun () -> K2.make (rooted 2) (rooted 3) (watched 4)) in
  let many = apart (fun () -> Kn.make [| rooted 5; rooted 6; roots.(0) |] (watched 7)) in
  drop [];
  apart (fun () ->
      show (K1.query one roots.(0), K1.query one (fresh 0), K2.query two roots.(2) roots.(3));
      show (Kn.query many [| roots.(5); roots.(6); roots.(0) |], Kn.query many [| roots.(5) |]));
  List.iter drop [ [ 3 ]; [ 0 ]; [ 2; 5; 6 ] ];
  ignore (opaque (one, two, many))

let reachability () =
  let own_key = apart (fun () -> let key = rooted 0 in K1.make key (key, watched 1)) in
  drop [];
  drop [ 0 ];
  (* Each datum is the key of another link, in an order that no single pass can follow. *)
  let chain =
    apart (fun () ->
        let keys = Array.init 8 (fun i -> if i = 0 then rooted 0 else watched i) in
        List.map (fun i -> K1.make keys.(i) keys.(i + 1)) [ 5; 2; 6; 0; 4; 1; 3 ])
  in
  drop [];
  drop [ 0 ];
  let nested = apart (fun () -> K1.make (rooted 0) (K1.make (rooted 1) (watched 2))) in
  apart (fun () -> ignore (opaque (K1.make roots.(1) (watched 3))));
  List.iter drop [ []; [ 0 ]; [ 1 ] ];
  ignore (opaque (own_key, chain, nested))

module Table1 = K1.Make (String)
module Table2 = K2.Make (String) (String)
module Tablen = Kn.Make (String)

let tables () =
  let t1 = Table1.create 1 and t2 = Table2.create 1 and tn = Tablen.create 1 in
  let b1 = K1.Bucket.make () and b2 = K2.Bucket.make () and bn = Kn.Bucket.make () in
  apart (fun () ->
      let keys = Array.init 8 rooted in
      for i = 0 to 6 do
        let a = keys.(i) and b = keys.(i + 1) in
        Table1.replace t1 a (a, i);
        Table2.add t2 (a, b) (fresh i);
        Tablen.add tn [| a; b |] (fresh i);
        K1.Bucket.add b1 a (fresh i);
        K2.Bucket.add b2 a b (fresh i);
        Kn.Bucket.add bn [| a; b |] (fresh i)
      done);
  drop [ 1; 4 ];
  show ((Table1.stats_alive t1).num_bindings, (Table2.stats_alive t2).num_bindings);
  Tablen.clean tn;
  show (Tablen.length tn, Table1.find_opt t1 "1", Table1.find (Table1.copy t1) "2");
  show (Table2.find_opt t2 ("2", "3"), Table2.mem t2 ("3", "4"), Tablen.find_all tn [| "5"; "6" |]);
  apart (fun () ->
      K1.Bucket.remove b1 roots.(0);
      show (K1.Bucket.find b1 roots.(0), K1.Bucket.find b1 roots.(2));
      show (K2.Bucket.find b2 roots.(2) roots.(3), Kn.Bucket.find bn [| roots.(6); roots.(7) |]));
  drop [ 0; 2; 3; 5; 6; 7 ];
  ignore (opaque (t1, t2, tn, b1, b2, bn))

let raw () =
  let open Obj.Ephemeron in
  let a = create 2 and b = create 2 in
  let state e = apart (fun () -> show (get_key e 0, check_key e 1, get_data e, check_data e)) in
  apart (fun () ->
      set_key a 0 (Obj.repr (rooted 0));
      set_key a 1 (Obj.repr (rooted 1));
      set_data a (Obj.repr (watched 2));
      blit_key a 0 b 0 2;
      blit_data a b;
      unset_key b 1;
      show (length a, get_key_copy a 1, get_data_copy a));
  drop [ 1 ];
  List.iter state [ a; b ];
  unset_data b;
  drop [];
  state b;
  attempt (fun () -> get_key a 2);
  attempt (fun () -> create (-1))

let run () = List.iter apart [ single; reachability; tables; raw ]
