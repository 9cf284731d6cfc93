-- Five everyday jobs, under each of the two collectors. Arguments: SEED ROUNDS SCALE.
local state, rounds, scale = ...
state, rounds, scale = tonumber(state), tonumber(rounds), tonumber(scale)

local function below(limit)
  state = state * 6364136223846793005 + 1442695040888963407
  return (state >> 33) % limit
end

local function mix(sum, value) return (sum * 31 + value) & 0xffffffff end

local syllables = {"an", "ber", "con", "de", "el", "for", "ing", "ka", "ly", "no", "re", "ter"}
local function word() return syllables[1 + below(12)] .. syllables[1 + below(1 + below(12))] end

-- Writes a log, takes it apart with patterns, and ranks its paths.
local function logs()
  local lines, bytes, paths = {}, {}, {}
  for i = 1, scale do
    lines[i] = ("%02d:%02d GET /%s/%s?n=%d (%s)"):format(i // 60, i % 60, word(), word(),
                                                         below(5000), word():upper())
  end
  local text = table.concat(lines, "\n")
  for path, size in text:gmatch("%d+:%d+ %u+ ([%l/]+)%?n=(%d+) %b()") do
    bytes[path] = (bytes[path] or 0) + tonumber(size)
  end
  for path in pairs(bytes) do paths[#paths + 1] = path end
  table.sort(paths, function(a, b) return bytes[a] > bytes[b] or bytes[a] == bytes[b] and a < b end)
  local edited, edits = text:gsub("%((%u)(%u*)%)", function(a, b) return a .. b:lower() end)
  assert(edits == scale)
  return mix(mix(#edited, #paths), bytes[paths[#paths // 2]])
end

local Account = {}
Account.__index = Account
function Account:limit() return 0 end
function Account:move(amount)
  if self.balance + amount < -self:limit() then error({refused = amount}) end
  self.balance = self.balance + amount
end
local Credit = setmetatable({limit = function() return 300 end}, Account)
Credit.__index = Credit

-- Coroutines order transfers between objects, some of which fail.
local function bank()
  local accounts, clients, refused, total = {}, {}, 0, 0
  for i = 1, 40 do
    accounts[i] = setmetatable({balance = 500}, i % 3 == 0 and Credit or Account)
    clients[i] = coroutine.wrap(function()
      while true do coroutine.yield(accounts[i], accounts[1 + below(40)], below(400)) end
    end)
  end
  for _ = 1, 3 * scale do
    local from, to, amount = clients[1 + below(40)]()
    local ok, problem = pcall(from.move, from, -amount)
    if ok then to:move(amount) else refused = refused - problem.refused end
  end
  for _, account in ipairs(accounts) do total = total + account.balance end
  assert(total == 40 * 500)
  return refused
end

-- Returns a random formula both as source and as a closure.
local function formula(depth)
  if depth == 0 then
    local constant = below(100)
    if constant < 50 then return "x", function(x) return x end end
    return tostring(constant), function() return constant end
  end
  local kind, a, f = below(3), formula(depth - 1)
  local b, g = formula(below(depth))
  if kind == 0 then return "(" .. a .. " + " .. b .. ")", function(x) return f(x) + g(x) end end
  if kind == 1 then return "(" .. a .. " ~ " .. b .. ")", function(x) return f(x) ~ g(x) end end
  return "(" .. a .. " * " .. b .. " % 1009)", function(x) return f(x) * g(x) % 1009 end
end

local function formulas()
  local sum = 0
  for _ = 1, scale // 25 do
    local source, closure = formula(7)
    local compiled = assert(load("local x = ... return " .. source))
    for x = 1, 12 do assert(compiled(x) == closure(x)) end
    sum = mix(sum, compiled(0))
  end
  return sum
end

local function insert(tree, key)
  if not tree then return {key = key, size = 1} end
  local left, right = tree.left, tree.right
  if key < tree.key then left = insert(left, key) else right = insert(right, key) end
  return {key = tree.key, size = tree.size + 1, left = left, right = right}
end

-- A persistent tree, of which some versions stay alive for a while.
local function versions()
  local history, tree, sum = {}, nil, 0
  for i = 1, scale // 2 do
    tree = insert(tree, below(100000))
    if i % 5 == 0 then table.insert(history, 1, tree) end
    if #history > 50 then table.remove(history) end
  end
  for _, old in ipairs(history) do sum = mix(sum, old.left and old.left.size or 0) end
  return sum
end

-- Smooths a series of floats, and passes it through a binary encoding.
local function signal()
  local series, sum = {}, 0
  for i = 1, scale do series[i] = math.sqrt(below(10000)) end
  for _ = 1, 20 do
    for i = 2, scale - 1 do series[i] = (series[i - 1] + 2 * series[i] + series[i + 1]) / 4 end
  end
  for i, value in ipairs(series) do
    local index, copy = string.unpack("<I4d", string.pack("<I4d", i, value))
    assert(index == i and copy == value)
    sum = mix(sum, math.floor(copy * 1000))
  end
  return sum
end

local jobs = {logs = logs, bank = bank, formulas = formulas, versions = versions, signal = signal}
for _, name in ipairs({"logs", "bank", "formulas", "versions", "signal"}) do
  local sum = 0
  for round = 1, rounds do
    collectgarbage(round <= rounds // 2 and "incremental" or "generational")
    sum = mix(sum, jobs[name]())
  end
  print(("%s: checksum %08x"):format(name, sum))
end
