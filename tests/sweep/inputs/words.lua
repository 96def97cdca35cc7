-- Work for an interpreter: tables, patterns, coroutines and errors.
local counts, words = {}, {}
for word in io.read("*a"):gmatch("%a+") do
  if not counts[word] then words[#words + 1] = word end
  counts[word] = (counts[word] or 0) + 1
end
table.sort(words, function(a, b) return a < b end)
for word in coroutine.wrap(function() for _, each in ipairs(words) do coroutine.yield(each) end end) do
  print(pcall(function() return assert(counts[word] > 2, word) and ("%5.2f"):format(math.sqrt(counts[word])) end))
end
