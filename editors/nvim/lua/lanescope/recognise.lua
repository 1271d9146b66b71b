-- Tells GLSL from the other languages that use its suffixes, such as F# in `.fs`, and finds it in scripts.

local M = {}

local READ_LINES = 500
local GLSL = vim.regex(
  [[\v\C^\s*#\s*(version\s+\d{3}>|extension\s+GL_|ifdef\s+GL_ES)|<layout\s*\(|<void\s+main\s*\(\s*(void)?\s*\)]]
    .. [=[|<([biud]?vec[234]|mat[234]|sampler\w+)\s+\w+\s*[;=,()[]]=]
)
-- A program may hold a whole shader in a string, but then the quote or a word of its own comes first.
local OTHER =
  vim.regex([[\v\C^#!|^[^#]*["'`]|<(using|namespace|class|module|open|let|var|function|import|cbuffer)\s+\w]])
local IN_SCRIPT = vim.regex(
  [[\v\C<(glsl|GLSL|glslify|vert|frag)\s*(\*/\s*)?`|<(vertex|fragment)Shader\s*[:=]\s*`|`\s*#version ]]
    .. [[|\<script[^>]*(shader|glsl|notjs)]]
)

---Whether a buffer has a sign of GLSL before any of another language.
---@param buffer integer
---@return boolean
function M.looks_like_glsl(buffer)
  local text = table.concat(vim.api.nvim_buf_get_lines(buffer, 0, READ_LINES, false), '\n')
  local code = text:gsub('/%*.-%*/', ' '):gsub('//[^\n]*', '')
  for line in vim.gsplit(code, '\n') do
    local sign = GLSL:match_str(line)
    if OTHER:match_str(line:sub(1, sign)) then
      return false
    elseif sign then
      return true
    end
  end
  return false
end

---A script or a page that holds shaders keeps its type, and gets the server's help within them.
---@param buffer integer
function M.script(buffer)
  local config = vim.lsp.config.lanescope --[[@as vim.lsp.ClientConfig]]
  local can_start = vim.lsp.is_enabled('lanescope') and vim.fn.executable(require('lanescope.server').binary()) == 1
  local has_shader = can_start
    and vim.iter(vim.api.nvim_buf_get_lines(buffer, 0, -1, false)):any(function(line)
      return IN_SCRIPT:match_str(line) ~= nil
    end)
  if has_shader then
    local root = vim.fs.root(buffer, vim.lsp.config.lanescope.root_markers or {})
    vim.lsp.start(vim.tbl_extend('force', config, { root_dir = root }), { bufnr = buffer })
  end
end

return M
