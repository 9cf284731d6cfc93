open Check

let run () =
  let original =
    object
      val mutable n = 0
      method next = n <- n + 1; n
    end
  in
  ignore original#next;
  let copy = Oo.copy original in
  ignore copy#next;
  show (original#next, copy#next, Oo.id copy - Oo.id original, original = copy, compare original copy)
