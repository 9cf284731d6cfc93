open Check
open Effect
open Effect.Deep

type _ Effect.t +=
  Ask : string t | Emit : string -> unit t | Yield : unit t | Scale : float -> float t

let[@inline never] fresh n = opaque (string_of_int n)
let collect () = Gc.full_major (); Gc.full_major ()
let answering (text : string) f = try f () with effect Ask, k -> continue k text

let rec walk depth =
  if depth > 0 then begin
    let label = fresh depth in
    walk (depth - 1);
    perform (Emit label);
    walk (depth - 1)
  end

let generate f () =
  match f () with
  | () -> Seq.Nil
  | effect Emit v, k -> Seq.Cons (v, fun () -> continue k ())

let deep () =
  show (List.of_seq (Seq.zip (generate (fun () -> walk 3)) (generate (fun () -> walk 4))));
  let scale (type a) (e : a t) =
    match e with Scale x -> Some (fun (k : (a, _) continuation) -> continue k (x *. 2.)) | _ -> None
  in
  let body x = x +. perform (Scale x) +. float_of_string (perform Ask) in
  let handler = { retc = string_of_float; exnc = raise; effc = scale } in
  show (answering "0.25" (fun () -> match_with body 1.5 handler));
  show (try_with (fun x -> perform (Scale x)) 4. { effc = scale });
  let rec nest n =
    if n = 0 then perform Ask ^ perform Ask
    else try nest (n - 1) ^ fresh n with effect Yield, k -> continue k ()
  in
  show (answering "a" (fun () -> nest 12));
  let relay () = try perform Ask with effect Ask, k -> continue k (perform Ask ^ "!") in
  show (answering "outer" relay)

let shallow () =
  let last = { Shallow.retc = Fun.id; exnc = Printexc.to_string; effc = (fun _ -> None) } in
  let rec drive : type a. int -> (a, string) Shallow.continuation -> a -> string =
   fun n k v ->
    let effc (type b) (e : b t) : ((b, string) Shallow.continuation -> string) option =
      match e with
      | Ask -> Some (fun k -> drive (n + 1) k (fresh n))
      | Yield -> Some (fun k -> Shallow.discontinue_with k Exit last)
      | _ -> None
    in
    Shallow.continue_with k v { retc = Fun.id; exnc = raise; effc }
  in
  let asks first = String.concat first (List.init 4 (fun _ -> perform Ask)) in
  each [ asks; (fun s -> perform Yield; s); failwith; (fun s -> perform (Emit s); s) ] (fun f ->
      drive 0 (Shallow.fiber f) "-")

let scheduler () =
  let ready = Queue.create () and total = ref 0 in
  let next () = if not (Queue.is_empty ready) then Queue.take ready () in
  let task id () =
    match for _ = 1 to 2500 do total := ((!total * 3) + id) land 0xffffff; perform Yield done with
    | () -> next ()
    | effect Yield, k -> Queue.add (fun () -> continue k ()) ready; next ()
  in
  List.iter (fun id -> Queue.add (task id) ready) [ 1; 2; 3; 4 ];
  next ();
  show !total

let failures () =
  let guarded () = Fun.protect ~finally:(fun () -> show "unwound") (fun () -> perform Ask) in
  each
    [ guarded; (fun () -> try guarded () with effect Yield, k -> continue k ());
      (fun () -> try perform Ask with Unhandled Ask -> "caught where performed");
      (fun () -> try guarded () with effect Ask, k -> discontinue k Not_found);
      (fun () -> try guarded () with Exit -> "own case" | effect Ask, k -> discontinue k Exit);
      (fun () -> try perform Ask with effect Ask, k -> ignore (continue k "1"); continue k "2");
      (fun () -> try guarded () with Exit -> "not reached" | effect Ask, _ -> raise Exit);
      (fun () -> answering "a" (fun () -> answering "b" (fun () -> failwith (perform Ask)))) ]
    (fun f -> f ())

let parked : (unit, string) continuation option array = Array.make 3 None
let finalised = ref []

let[@inline never] park i =
  let rec hold depth =
    let mine = fresh ((100 * i) + depth) in
    if depth = 0 then Gc.finalise (fun v -> finalised := v :: !finalised) mine;
    let deeper () = hold (depth - 1) in
    let rest = if depth = 0 then (perform Yield; "") else answering "" deeper in
    mine ^ " " ^ rest
  in
  ignore (try hold 4 with effect Yield, k -> parked.(i) <- Some k; "")

let[@inline never] resume i = show (continue (Option.get parked.(i)) ())

let suspended () =
  let report () = collect (); show (List.sort compare !finalised) in
  List.iter park [ 0; 1; 2 ];
  report ();
  resume 1;
  report ();
  parked.(2) <- None;
  report ();
  resume 0

let run () = List.iter (fun part -> part ()) [ deep; shallow; scheduler; failures; suspended ]
