-- `:checkhealth lanescope`

local server = require('lanescope.server')

local M = {}

function M.check()
  vim.health.start('lanescope')
  local printed, ok = server.run({ '--version' })
  if ok then
    vim.health.ok(('%s, at %s'):format(vim.trim(printed), vim.fn.exepath(server.binary())))
  else
    vim.health.error(printed, {
      'In a checkout of lanescope, run `cargo install --locked --path server`.',
      "Or name the binary: `vim.lsp.config('lanescope', { cmd = { '/path/to/lanescope', 'lsp' } })`.",
    })
  end
  local clients = vim.lsp.get_clients({ name = 'lanescope' })
  for _, client in ipairs(clients) do
    vim.health.ok(('serving %d buffers in %s'):format(vim.tbl_count(client.attached_buffers), client.root_dir or '.'))
  end
  if #clients == 0 then
    vim.health.info('No server is running. One starts when a shader is opened.')
  end
end

return M
