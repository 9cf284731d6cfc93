(* A cooperative scheduler on effect handlers, with channels, promises and generators. It runs a
   prime sieve, a pool of workers and a comparison of trees' leaves. *)

open Effect
open Effect.Deep

module Fibre = struct
  type _ Effect.t +=
    | Fork : (unit -> unit) -> unit Effect.t
    | Suspend : (('a -> unit) -> unit) -> 'a Effect.t

  exception Cancelled

  let fork body = perform (Fork body)

  (* [register] gets the function that makes this fibre runnable again. *)
  let suspend register = perform (Suspend register)
  let yield () = suspend (fun wake -> wake ())

  (* Returns the number of switches. Fibres that are still blocked at the end are cancelled. *)
  let run main =
    let ready = Queue.create () and blocked = Hashtbl.create 16 in
    let fibres = ref 0 and switches = ref 0 in
    let rec start body () =
      incr fibres;
      let id = !fibres in
      match body () with
      | () | (exception Cancelled) -> ()
      | effect Fork child, k ->
          Queue.push (start child) ready;
          continue k ()
      | effect Suspend register, k ->
          Hashtbl.replace blocked id (fun () -> discontinue k Cancelled);
          register (fun value ->
              Hashtbl.remove blocked id;
              Queue.push (fun () -> continue k value) ready)
    in
    Queue.push (start main) ready;
    while not (Queue.is_empty ready) do
      incr switches;
      Queue.pop ready ()
    done;
    List.iter (fun cancel -> cancel ()) (List.of_seq (Hashtbl.to_seq_values blocked));
    !switches
end

module Channel = struct
  type 'a t = {
    capacity : int;
    items : 'a Queue.t;
    senders : (unit -> unit) Queue.t;
    receivers : ('a -> unit) Queue.t;
  }

  let create capacity =
    { capacity; items = Queue.create (); senders = Queue.create (); receivers = Queue.create () }

  let send channel item =
    match Queue.take_opt channel.receivers with
    | Some wake -> wake item
    | None ->
        Queue.push item channel.items;
        if Queue.length channel.items > channel.capacity then
          Fibre.suspend (fun wake -> Queue.push wake channel.senders)

  let receive channel =
    match Queue.take_opt channel.items with
    | None -> Fibre.suspend (fun wake -> Queue.push wake channel.receivers)
    | Some item ->
        Option.iter (fun wake -> wake ()) (Queue.take_opt channel.senders);
        item
end

let async work =
  let result = Channel.create 1 in
  Fibre.fork (fun () -> Channel.send result (work ()));
  lazy (Channel.receive result)

let await = Lazy.force

(* The sequence can be read only once, because a continuation can be resumed only once. *)
let generate (type item) (iterate : (item -> unit) -> unit) : item Seq.t =
  let open struct type _ Effect.t += Yield : item -> unit Effect.t end in
  fun () ->
    match iterate (fun item -> perform (Yield item)) with
    | () -> Seq.Nil
    | effect Yield item, k -> Seq.Cons (item, continue k)

let sieve count () =
  let numbers = Channel.create 0 in
  Fibre.fork (fun () -> Seq.iter (Channel.send numbers) (Seq.ints 2));
  let rec stage input remaining =
    let prime = Channel.receive input in
    if remaining <= 1 then Printf.printf "prime %d is %d\n" count prime
    else begin
      let output = Channel.create 0 in
      Fibre.fork (fun () ->
          while true do
            let n = Channel.receive input in
            if n mod prime <> 0 then Channel.send output n
          done);
      stage output (remaining - 1)
    end
  in
  stage numbers count

let pool jobs () =
  let requests = Channel.create 4 and replies = Channel.create 4 in
  let rec collatz steps n =
    if steps mod 32 = 31 then Fibre.yield ();
    if n = 1 then steps else collatz (steps + 1) (if n mod 2 = 0 then n / 2 else (3 * n) + 1)
  in
  let worker id () =
    let handled = ref 0 in
    let rec serve () =
      let n = Channel.receive requests in
      incr handled;
      Channel.send replies (collatz 0 n, n);
      serve ()
    in
    let finally () = if id = 0 then Printf.printf "the first worker did %d jobs\n" !handled in
    Fun.protect serve ~finally
  in
  List.iter Fibre.fork (List.init 8 worker);
  Fibre.fork (fun () -> for n = 1 to jobs do Channel.send requests n done);
  let steps, n = Seq.init jobs (fun _ -> Channel.receive replies) |> Seq.fold_left max (0, 1) in
  Printf.printf "%d takes %d Collatz steps\n" n steps

type tree = Leaf of int | Node of tree * tree

let rec build ratio low high =
  if high <= low then Leaf low
  else
    let middle = low + ((high - low) / ratio) in
    Node (build ratio low middle, build ratio (middle + 1) high)

let rec visit f = function Leaf n -> f n | Node (left, right) -> visit f left; visit f right
let leaves tree = generate (fun yield -> visit yield tree)

let rec parallel_sum depth = function
  | Node (left, right) when depth > 0 ->
      let left = async (fun () -> parallel_sum (depth - 1) left) in
      let right = parallel_sum (depth - 1) right in
      await left + right
  | tree ->
      (* The scheduler's effect passes through the generator's handler. *)
      let politely yield = visit (fun n -> if n mod 16 = 0 then Fibre.yield (); yield n) tree in
      Seq.fold_left ( + ) 0 (generate politely)

let trees size () =
  let even = build 2 1 size and lopsided = build 5 1 size in
  Printf.printf "same leaves: %b\n" (Seq.equal Int.equal (leaves even) (leaves lopsided));
  Printf.printf "sum of leaves: %d\n" (parallel_sum 6 lopsided)

let () =
  let n = if Array.length Sys.argv > 1 then int_of_string Sys.argv.(1) else 650 in
  [ sieve n; pool (40 * n); trees (100 * n) ]
  |> List.iter (fun main -> Printf.printf "%d switches\n" (Fibre.run main))
