-- The server's configuration. Override any of it with `vim.lsp.config('lanescope', { ... })`.

---@type vim.lsp.Config
return {
  cmd = { 'lanescope', 'lsp' },
  filetypes = { 'glsl', 'spvasm', 'lir', unpack(require('lanescope.foreign').FILETYPES) },
  on_init = require('lanescope.foreign').give_way,
  on_attach = require('lanescope.foreign').restore_options,
  root_markers = { 'lanescope.toml', '.git' },
  handlers = {
    ['textDocument/rename'] = function(...)
      return require('lanescope.headers').on_rename(...)
    end,
    ['window/logMessage'] = function(_, params)
      require('lanescope.log').append(params.message)
    end,
    ['lanescope/viewsChanged'] = function(_, params)
      require('lanescope.pane').refresh_all(params.uri)
      require('lanescope.panel').refresh()
    end,
    ['lanescope/figuresChanged'] = function()
      require('lanescope.panel').refresh()
    end,
    ['lanescope/built'] = function(_, params)
      require('lanescope.builds').on_built(params)
    end,
  },
  commands = {
    -- Code lenses and code actions open a live pane, where other clients get a file.
    ['lanescope.showView'] = function(command, context)
      local params = command.arguments[1] --[[@as { view: string, function: string?, target: string? }]]
      local pane = require('lanescope').open({ scope = '@cursor', target = params.target }, context.bufnr)
      if pane then
        pane.visit = params['function'] or '@shader'
        pane:change({ view = params.view })
      end
    end,
  },
}
