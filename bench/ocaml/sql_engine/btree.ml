module Make (Key : Map.OrderedType) = struct
  type 'a entry = { key : Key.t; mutable items : 'a list }

  (* A leaf has no children; any other node has one more child than entries. *)
  type 'a node = { mutable entries : 'a entry array; mutable children : 'a node array }
  type 'a t = 'a node ref

  let max_entries = 15
  let create () = ref { entries = [||]; children = [||] }
  let is_leaf node = Array.length node.children = 0

  let locate node key =
    let rec search low high =
      if low = high then Either.Right low
      else
        let middle = (low + high) / 2 in
        let order = Key.compare key node.entries.(middle).key in
        if order = 0 then Either.Left node.entries.(middle)
        else if order < 0 then search low middle
        else search (middle + 1) high
    in
    search 0 (Array.length node.entries)

  let find_all tree key =
    let rec descend node =
      match locate node key with
      | Left entry -> entry.items
      | Right i -> if is_leaf node then [] else descend node.children.(i)
    in
    descend !tree

  let front array n = Array.sub array 0 (Int.min n (Array.length array))
  let back array n = if n < Array.length array then Array.sub array n (Array.length array - n) else [||]
  let insert array i item = Array.concat [ front array i; [| item |]; back array i ]

  let split_child parent i =
    let child = parent.children.(i) and half = max_entries / 2 in
    let sibling = { entries = back child.entries (half + 1); children = back child.children (half + 1) } in
    parent.entries <- insert parent.entries i child.entries.(half);
    parent.children <- insert parent.children (i + 1) sibling;
    child.entries <- front child.entries half;
    child.children <- front child.children (half + 1)

  let is_full node = Array.length node.entries = max_entries

  (* Splits full nodes on the way down, so there is always room. *)
  let add tree key item =
    let rec descend node =
      match locate node key with
      | Left entry -> entry.items <- item :: entry.items
      | Right i when is_leaf node -> node.entries <- insert node.entries i { key; items = [ item ] }
      | Right i when is_full node.children.(i) ->
          split_child node i;
          descend node
      | Right i -> descend node.children.(i)
    in
    if is_full !tree then tree := { entries = [||]; children = [| !tree |] };
    descend !tree
end
