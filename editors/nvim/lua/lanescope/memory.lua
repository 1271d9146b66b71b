-- What outlasts a session: the choices of each workspace, and what each pane showed.

local M = {}

---@return string
local function path()
  return vim.fs.joinpath(vim.fn.stdpath('state') --[[@as string]], 'lanescope.json')
end

---It is read each time, since another Neovim may have written it.
---@return table<string, table>
local function read()
  local ok, all = pcall(function()
    return vim.json.decode(table.concat(vim.fn.readfile(path())))
  end)
  return ok and type(all) == 'table' and all or {}
end

---@param key string
---@return table
function M.get(key)
  return read()[key] or {}
end

---@param key string
---@param value table
function M.set(key, value)
  local all = read()
  if not vim.deep_equal(all[key], value) then
    all[key] = value
    vim.fn.mkdir(vim.fs.dirname(path()), 'p')
    vim.fn.writefile({ vim.json.encode(all) }, path())
  end
end

return M
