open Check

let run () =
  let condition = Condition.create () in
  Condition.signal condition;
  Condition.broadcast condition;
  show (condition = condition, condition = Condition.create ())
