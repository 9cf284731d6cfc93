open Check

class virtual shape name =
  object (self)
    method virtual area : float
    method describe = Printf.sprintf "%s of area %g" name self#area
    initializer print_endline ("made " ^ name)
  end

class rectangle width height =
  let area = trace "class let" (width *. height) in
  object
    inherit shape "rectangle"
    method area = area
  end

class ['a] history (first : 'a) =
  object (self : 'self)
    val mutable items = [ first ]
    val generation = 0
    method add item = items <- item :: items; self
    method private count = List.length items
    method summary = (generation, self#count, items)
    method older = {<generation = generation + 1>}
    method same (other : 'self) = other#summary = self#summary
    method fold : 'b. ('b -> 'a -> 'b) -> 'b -> 'b = fun f init -> List.fold_left f init items
  end

class logged_square side =
  object
    inherit rectangle side side as super
    inherit [string] history "born"
    method! describe = "square " ^ super#describe
    method wide a b c d e f g h = [ a; b; c; d; e; f; g; h; truncate side ]
  end

let local_class offset =
  let module M = struct
    class point x = object method x = x + offset method a = 1 method b = 2 method c = 3 end
  end in
  new M.point

let run () =
  let square = new logged_square 2. in
  (* One call site, which sees several classes. *)
  let immediate = object method area = 0. method describe = "immediate" method extra = () end in
  each
    [ (square :> shape); new rectangle 1. 3.; (immediate :> shape); (square :> shape) ]
    (fun s -> s#describe);
  let older = (square#add "a")#older in
  ignore (older#add "b");
  show (square#summary, older#summary, square#same older, older#fold ( ^ ) "");
  let partial = square#wide 1 2 3 in
  show (partial 4 5 6 7 8, (trace "receiver" square)#wide (trace "argument" 0) 0 0 0 0 0 0 0);
  each [ 10; 20 ] (fun offset ->
      let p = local_class offset 1 in
      (p#x, p#a, p#b, p#c))
