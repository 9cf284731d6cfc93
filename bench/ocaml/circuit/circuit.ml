(* Objects and classes: an event-driven simulation of a ripple-carry adder built from gates. *)

module Times = Map.Make (Int)

class agenda =
  object (self)
    val mutable now = 0
    val mutable pending : (unit -> unit) list Times.t = Times.empty
    val mutable events = 0
    method now = now
    method events = events
    method after delay action = pending <- Times.add_to_list (now + delay) action pending

    method run =
      match Times.min_binding_opt pending with
      | None -> ()
      | Some (time, actions) ->
          now <- time;
          pending <- Times.remove time pending;
          events <- events + List.length actions;
          List.iter (fun action -> action ()) (List.rev actions);
          self#run
  end

class type listener = object
  method notify : unit
end

class wire =
  object
    val mutable high = false
    val mutable listeners : listener list = []
    method high = high
    method connect listener = listeners <- listener :: listeners

    method set level =
      if level <> high then (
        high <- level;
        List.iter (fun listener -> listener#notify) listeners)
  end

class counting_wire =
  object (self)
    inherit wire as plain
    val mutable changes = 0
    method changes = changes

    method! set level =
      if level <> self#high then changes <- changes + 1;
      plain#set level
  end

class virtual gate (agenda : agenda) (inputs : wire list) (output : wire) =
  object (self)
    method virtual private delay : int
    method virtual private compute : bool list -> bool

    method notify =
      let level = self#compute (List.map (fun wire -> wire#high) inputs) in
      agenda#after self#delay (fun () -> output#set level)

    initializer List.iter (fun wire -> wire#connect (self :> listener)) inputs
  end

class and_gate agenda inputs output =
  object
    inherit gate agenda inputs output
    method private delay = 2
    method private compute = List.for_all Fun.id
  end

class or_gate agenda inputs output =
  object
    inherit gate agenda inputs output
    method private delay = 3
    method private compute = List.exists Fun.id
  end

class xor_gate agenda inputs output =
  object
    inherit gate agenda inputs output
    method private delay = 5
    method private compute = List.fold_left ( <> ) false
  end

class bus width =
  let wires = Array.init width (fun _ -> new counting_wire) in
  object
    method wire i = (wires.(i) :> wire)
    method write number = Array.iteri (fun i wire -> wire#set (number land (1 lsl i) <> 0)) wires
    method read = Array.fold_right (fun wire number -> (2 * number) + Bool.to_int wire#high) wires 0
    method changes = Array.fold_left (fun sum wire -> sum + wire#changes) 0 wires
  end

(* Returns the carry out. *)
let full_adder agenda a b carry sum =
  let through make inputs =
    let output = new wire in
    ignore (make agenda inputs output);
    output
  in
  let half = through (new xor_gate) [ a; b ] in
  ignore (new xor_gate agenda [ half; carry ] sum);
  let both = through (new and_gate) [ a; b ] in
  through (new or_gate) [ both; through (new and_gate) [ half; carry ] ]

let () =
  let additions = if Array.length Sys.argv > 1 then int_of_string Sys.argv.(1) else 8000 in
  let width = 28 and agenda = new agenda in
  let a = new bus width and b = new bus width and sum = new bus width in
  let carry = ref (new wire) and right = ref 0 in
  for i = 0 to width - 1 do
    carry := full_adder agenda (a#wire i) (b#wire i) !carry (sum#wire i)
  done;
  Random.init 31;
  for _ = 1 to additions do
    a#write (Random.int (1 lsl width));
    b#write (Random.int (1 lsl width));
    agenda#run;
    if sum#read + (Bool.to_int !carry#high lsl width) = a#read + b#read then incr right
  done;
  Printf.printf "%d of %d sums are right\n" !right additions;
  Printf.printf "%d events in %d ticks; the outputs changed %d times\n" agenda#events agenda#now
    sum#changes
