"""Two threads evict the oldest entry of a full cache."""

from together import together
from ua_parser import user_agent_parser

user_agent_parser.MAX_CACHE_SIZE = 1
user_agent_parser.ParseOS("AppleTV")
together(user_agent_parser.ParseOS, "HbbTV/1.1.1 (;Samsung;SmartTV2013;;;)", "Windows Phone 8.0")
