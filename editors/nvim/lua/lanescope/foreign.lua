-- Slang, HLSL and WGSL have servers of their own. In their buffers this one claims only what is about the IR.

local M = {}

M.FILETYPES = { 'shaderslang', 'hlsl', 'wgsl' }

local CLAIMED = { 'didOpen', 'didChange', 'didSave', 'didClose', 'hover', 'codeLens', 'codeAction', 'inlayHint' }

---Has a client deny all other features there.
---@param client vim.lsp.Client
function M.give_way(client)
  local supports = client.supports_method
  ---@diagnostic disable-next-line: duplicate-set-field
  function client.supports_method(self, method, buffer)
    local feature = type(buffer) == 'number' and method:match('^textDocument/(.*)')
    local is_foreign = feature and vim.list_contains(M.FILETYPES, vim.bo[buffer].filetype)
    return (not is_foreign or vim.list_contains(CLAIMED, feature)) and supports(self, method, buffer)
  end
end

---Neovim points these options at any server that has the features, without asking about the buffer.
---@param buffer integer
function M.restore_options(_, buffer)
  local methods = { tagfunc = 'definition', omnifunc = 'completion', formatexpr = 'rangeFormatting' }
  for option, method in pairs(vim.list_contains(M.FILETYPES, vim.bo[buffer].filetype) and methods or {}) do
    local is_served = #vim.lsp.get_clients({ bufnr = buffer, method = 'textDocument/' .. method }) > 0
    if not is_served and vim.startswith(vim.bo[buffer][option], 'v:lua.vim.lsp.') then
      vim.bo[buffer][option] = ''
    end
  end
end

return M
