-- The one choice of profile, subgroup size and target, and each shader's variant. Each workspace has its own.

local memory = require('lanescope.memory')
local server = require('lanescope.server')

local M = {}

---@class lanescope.Choice
---@field profile? string|false
---@field subgroupSize? integer|false
---@field target? string|false
---@field variants? table<string, string> By the URI of the shader.

---@type table<integer, lanescope.Choice> By the id of the client that has been told of it.
local told = {}

---@param client vim.lsp.Client
---@return string
local function key(client)
  return 'choice ' .. (client.root_dir or vim.fn.getcwd())
end

---@param client vim.lsp.Client
---@param choice lanescope.Choice
local function tell(client, choice)
  told[client.id] = choice
  local machine = vim.empty_dict()
  for _, name in ipairs({ 'profile', 'subgroupSize', 'target' }) do
    machine[name] = choice[name] or nil
  end
  server.notify(client, 'select', machine)
  for uri, variant in pairs(choice.variants or {}) do
    server.notify(client, 'selectVariant', { textDocument = { uri = uri }, variant = variant })
  end
end

---Tells a new server what was chosen before.
---@param client vim.lsp.Client
function M.restore(client)
  if not told[client.id] then
    tell(client, memory.get(key(client)))
  end
end

---@param buffer integer
---@param change lanescope.Choice `false` unsets a part.
function M.change(buffer, change)
  local client = server.attaches(buffer) and server.client(buffer)
  if client then
    tell(client, vim.tbl_deep_extend('force', told[client.id] or {}, change))
    memory.set(key(client), told[client.id])
    vim.api.nvim_exec_autocmds('User', { pattern = 'LanescopeChoice' })
  end
end

return M
